package servertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/server"
)

// Answer adds to the script: each question that the server asks takes the next answer.
//
//	a form    a struct or [Args] with the fields; nil accepts the defaults
//	a page    nil, to agree to open it
//	either    server.ErrDeclined or server.ErrCancelled, to refuse
//	sampling  a string or a *protocol.CreateMessageResult
//	roots     a []protocol.Root
//
// The test fails if a question finds no answer of its kind, or if it ends with answers left.
func (c *Client) Answer(answers ...any) {
	c.script.mu.Lock()
	defer c.script.mu.Unlock()
	c.script.answers = append(c.script.answers, answers...)
}

// Questions returns the forms and pages that the user has been shown, in order.
func (c *Client) Questions() []protocol.ElicitParams {
	c.script.mu.Lock()
	defer c.script.mu.Unlock()
	return slices.Clone(c.script.shown)
}

// A script plays the user and the model.
type script struct {
	t       testing.TB
	typesOf func(tool string) *schema.Types

	mu      sync.Mutex
	answers []any
	shown   []protocol.ElicitParams
}

func (s *script) callbacks() client.Callbacks {
	return client.Callbacks{
		Elicit:    replier[*protocol.ElicitParams, *protocol.ElicitResult](s),
		ElicitURL: replier[*protocol.ElicitParams, *protocol.ElicitResult](s),
		Sample:    replier[*protocol.CreateMessageParams, *protocol.CreateMessageResult](s),
		Roots: func(ctx context.Context) ([]protocol.Root, error) {
			result, err := s.reply(ctx, &protocol.ListRootsParams{})
			if err != nil {
				return nil, err
			}
			return result.(*protocol.ListRootsResult).Roots, nil
		},
	}
}

func replier[Q protocol.Question, R protocol.Result](s *script) func(context.Context, Q) (R, error) {
	return func(ctx context.Context, q Q) (R, error) {
		result, err := s.reply(ctx, q)
		typed, _ := result.(R)
		return typed, err
	}
}

// toolKey is the context key of the tool that a question comes from.
type toolKey struct{}

func noteTool(ctx context.Context, r *client.Request, next func(context.Context) error) error {
	if r.Method == protocol.MethodCallTool {
		ctx = context.WithValue(ctx, toolKey{}, r.Name)
	}
	return next(ctx)
}

// reply spends the next answer on q.
func (s *script) reply(ctx context.Context, q protocol.Question) (result protocol.Result, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	about := q.Method()
	if form, ok := q.(*protocol.ElicitParams); ok {
		about = fmt.Sprintf("%q", form.Message)
		s.shown = append(s.shown, *form)
	}
	if len(s.answers) == 0 {
		err = errors.New("the script has no answer; give it one with Answer")
	} else {
		tool, _ := ctx.Value(toolKey{}).(string)
		result, err = resultFor(q, s.answers[0], s.typesOf(tool))
		s.answers = s.answers[1:]
	}
	if err != nil {
		s.t.Errorf("servertest: the server asked %s, but %v", about, err)
	}
	return result, err
}

func resultFor(q protocol.Question, answer any, types *schema.Types) (protocol.Result, error) {
	var result protocol.Result
	method := protocol.MethodElicit
	switch a := answer.(type) {
	case string:
		method = protocol.MethodCreateMessage
		result = &protocol.CreateMessageResult{Role: protocol.RoleAssistant, Content: protocol.Blocks{protocol.TextContent{Text: a}}, Model: "servertest"}
	case *protocol.CreateMessageResult:
		method, result = protocol.MethodCreateMessage, a
	case []protocol.Root:
		method, result = protocol.MethodListRoots, &protocol.ListRootsResult{Roots: a}
	default:
		result = userReply(answer, types)
	}
	if result == nil || method != q.Method() {
		return nil, fmt.Errorf("the next answer, %v (%[1]T), is not for that kind of question", answer)
	}
	return result, nil
}

// userReply returns nil if answer is nothing that a user can say.
func userReply(answer any, types *schema.Types) protocol.Result {
	switch refusal, _ := answer.(error); {
	case answer == nil:
		return &protocol.ElicitResult{Action: protocol.ElicitAccept}
	case errors.Is(refusal, server.ErrDeclined):
		return &protocol.ElicitResult{Action: protocol.ElicitDecline}
	case errors.Is(refusal, server.ErrCancelled):
		return &protocol.ElicitResult{Action: protocol.ElicitCancel}
	case refusal != nil:
		return nil
	}
	content, err := types.Marshal(answer)
	if err != nil || !rawjson.IsObject(content) {
		return nil
	}
	return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: content}
}

func (s *script) checkUsedUp() {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.answers) > 0 && !s.t.Failed() && !s.t.Skipped() {
		s.t.Errorf("servertest: the server never asked for these answers: %v", s.answers)
	}
}
