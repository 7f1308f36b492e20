package call

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// GatherWindow is how long a question waits for others to share its round.
const GatherWindow = time.Millisecond

// Asked is a question on its way to the client.
type Asked struct {
	Question protocol.Question
	Key      string // empty if any will do
	Alone    bool   // it need not wait for others to share its round
}

// An Asker answers a call's questions in place of its Peer.
type Asker func(context.Context, Asked) (json.RawMessage, error)

// SetAsker sends the questions of c, and of the resources that it reads, to asker. Nil undoes that.
func (c *Call) SetAsker(asker Asker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asker = asker
}

// CanAsk reports whether the protocol lets a call of this method ask questions.
func CanAsk(method string) bool {
	return method == protocol.MethodCallTool || method == protocol.MethodGetPrompt || method == protocol.MethodReadResource
}

// Capabilities decodes what the client can do. Whatever is malformed counts as absent.
func (r *Round) Capabilities() (has protocol.ClientCapabilities) {
	_ = rawjson.Unmarshal(r.Client.Capabilities, &has)
	return has
}

// Check returns an error unless the client can be asked q.
func (c *Call) Check(q protocol.Question) error {
	if method := c.Root().Method; !CanAsk(method) {
		return fmt.Errorf("the protocol allows no question during %s", method)
	}
	if q == nil {
		return errors.New("a question is nil")
	}
	round := c.Peer.Round()
	if needs := q.Needs(round.Revision, round.Capabilities()); needs != nil {
		unsupported := &UnsupportedError{Needs: *needs}
		if q.Needs(protocol.Latest, round.Capabilities()) == nil {
			unsupported.TooOld = round.Revision
		}
		return unsupported
	}
	_, err := jsonrpc.For(round.Revision).AppendRequest(nil, protocol.ID{}, q.Method(), q)
	return err
}

// Ask puts a question to the client and returns its result.
func (c *Call) Ask(ctx context.Context, key string, q protocol.Question) (json.RawMessage, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := c.Check(q); err != nil {
		return nil, err
	}
	c.MarkPersonal()
	root := c.Root()
	root.mu.Lock()
	asker := root.asker
	root.mu.Unlock()
	asked := Asked{Question: q, Key: key, Alone: root.alone()}
	if asker != nil {
		return asker(ctx, asked)
	}
	defer c.Pause()()
	return c.Peer.Ask(ctx, asked)
}

// ElicitationID names the visit to a page. It is the same when a round is replayed.
func (c *Call) ElicitationID(page string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.ID()+page)))
}

// InputRequired ends a round of a handler that drives its own rounds.
type InputRequired struct {
	Questions protocol.Questions
	State     []byte
}

// ErrInputRequired matches any InputRequired.
var ErrInputRequired = errors.New("the call needs input from the client")

func (*InputRequired) Error() string { return ErrInputRequired.Error() }
func (*InputRequired) Unwrap() error { return ErrInputRequired }

const maxRounds = 100

// Drive serves c again and again, with the answers that each round required,
// for a caller that cannot be sent an InputRequired.
func (c *Call) Drive(serve func(*Call) (protocol.Result, error)) (protocol.Result, error) {
	for range maxRounds {
		result, err := serve(c)
		required, ok := errors.AsType[*InputRequired](err)
		if !ok {
			return result, err
		}
		if c.Answers, err = c.askAll(required.Questions); err != nil {
			return nil, err
		}
		c.State = required.State
	}
	return nil, fmt.Errorf("the handler still required input after %d rounds", maxRounds)
}

func (c *Call) askAll(questions protocol.Questions) (map[string]json.RawMessage, error) {
	var mu sync.Mutex
	answers := make(map[string]json.RawMessage, len(questions))
	var group errgroup.Group
	for key, q := range questions {
		group.Go(func() (err error) {
			defer Recover(&err)
			answer, err := c.Ask(c, key, q)
			mu.Lock()
			defer mu.Unlock()
			answers[key] = answer
			return err
		})
	}
	return answers, group.Wait()
}
