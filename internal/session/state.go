package session

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/cluster"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const stateVersion = 1

// state is what a sealed requestState holds.
type state struct {
	Version int    `json:"v"`
	Call    string `json:"call"`
	Round   int    `json:"round,omitempty"` // of a paused call; 0 if no handler is waiting
	Own     []byte `json:"own,omitempty"`   // of a handler that drives its own rounds
}

func (l *Layer) sealState(s state, binding []byte, expiry time.Time) string {
	s.Version = stateVersion
	payload, _ := rawjson.Marshal(&s) // it holds nothing that could fail
	return l.Node.Seal(payload, binding, expiry)
}

func (f *flight) openState() (s state, err error) {
	token, ok := rawjson.Text(f.Routing.RequestState)
	if !ok {
		return s, errors.New("the state is not a string")
	}
	payload, err := f.layer.Node.Open(f, token, f.binding())
	if err != nil {
		return s, err
	}
	if err := rawjson.Unmarshal(payload, &s); err != nil || s.Version != stateVersion {
		return s, fmt.Errorf("the state is of version %d, not %d", s.Version, stateVersion)
	}
	return s, nil
}

// binding ties state to the server, the caller, the method, the name and the arguments, however they are spelt.
func (f *flight) binding() []byte {
	arguments := []byte("{}")
	if !rawjson.IsAbsent(f.Routing.Arguments) {
		arguments = rawjson.Canonical(f.Routing.Arguments)
	}
	var head []byte
	for _, part := range []string{f.layer.Info.Name, f.first.Caller.Owner(), f.Method, f.Name} {
		head = append(binary.AppendUvarint(head, uint64(len(part))), part...)
	}
	digest := sha256.Sum256(arguments)
	return append(head, digest[:]...)
}

// reject logs why state was refused. The client is told the same whatever the reason.
func (f *flight) reject(reason error) error {
	if errors.Is(reason, cluster.ErrUnavailable) {
		return f.layer.storeFailed(reason)
	}
	f.layer.Logger.WarnContext(f, "Refused a requestState", "method", f.Method, "name", fmt.Sprintf("%.200s", f.Name), "reason", reason)
	return protocol.Errorf(protocol.CodeInvalidParams, "Invalid or expired requestState: send the request again without it.")
}
