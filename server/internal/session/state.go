package session

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server/internal/replica"
)

const stateVersion = 1

// state is what a sealed requestState holds.
type state struct {
	Version int    `json:"v"`
	Call    string `json:"call"`            // the id of the round, or else of the call
	Round   int    `json:"round,omitempty"` // 0 if no handler is waiting
	Own     []byte `json:"own,omitempty"`   // of a handler that drives its own rounds
}

func (e *exchange) sealState(s state, expiry time.Time) string {
	s.Version = stateVersion
	payload, _ := rawjson.Marshal(&s) // it holds nothing that could fail
	return e.conn.layer.Replicas.Seal(payload, e.binding(), expiry)
}

func (e *exchange) openState() (s state, err error) {
	token, ok := rawjson.Text(e.state)
	if !ok {
		return s, errors.New("the state is not a string")
	}
	payload, err := e.conn.layer.Replicas.Open(&e.call.Root, token, e.binding())
	if err != nil {
		return s, err
	}
	if err := rawjson.Unmarshal(payload, &s); err != nil || s.Version != stateVersion {
		return s, fmt.Errorf("the state is of version %d, not %d", s.Version, stateVersion)
	}
	return s, nil
}

// binding ties state to the server, the caller, the method, the name and the arguments, however they are spelt.
func (e *exchange) binding() []byte {
	r, arguments := &e.call.Root, []byte("{}")
	if !rawjson.IsAbsent(r.Arguments) {
		arguments = rawjson.Canonical(r.Arguments)
	}
	var head []byte
	for _, part := range []string{e.conn.layer.Info.Name, e.Caller.Owner(), r.Method, r.Name} {
		head = append(binary.AppendUvarint(head, uint64(len(part))), part...)
	}
	digest := sha256.Sum256(arguments)
	return append(head, digest[:]...)
}

// rejectState logs why state was refused. The client is told the same whatever the
// reason, and never to repeat the call: this may be a second copy of its last retry.
func (e *exchange) rejectState(reason error) error {
	l, r := e.conn.layer, &e.call.Root
	if errors.Is(reason, replica.ErrUnavailable) {
		return l.storeFailed(reason)
	}
	l.Logger.WarnContext(r, "Refused a requestState", "method", r.Method, "name", fmt.Sprintf("%.200s", r.Name), "reason", reason)
	return protocol.Errorf(protocol.CodeInvalidParams, "Invalid or expired requestState. If it was sent before, the call may have taken effect.")
}
