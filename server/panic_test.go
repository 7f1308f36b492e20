package server_test

import (
	"context"
	"encoding/json"
	"io/fs"
	"testing"
	"testing/synctest"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// touchy is an error that panics when it is compared.
type touchy struct{}

func (touchy) Error() string { return "touchy" }
func (touchy) Is(error) bool { panic("secret") }

func TestABrokenErrorIsAnInternalError(t *testing.T) {
	for name, err := range map[string]error{
		"nil pointer": (*fs.PathError)(nil),
		"touchy":      server.Errorf("%w", touchy{}),
		"no failure":  server.Refuse(nil, 400, nil),
		"no status":   server.Refuse(protocol.Errorf(1, "secret"), 42, nil),
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.Method("acme/fail", func() error { return err })
			mentions(t, hosted(t, s).post(request(protocol.Latest, 1, "acme/fail")), "-32603", "reference", "!secret")
		})
	}
}

func TestADelegateThatPanicsIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logbook
		s := newServer(t, log.setting())
		s.Tool(greet, server.Name("greet"), server.Replayable(), server.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			_, err := server.Detach(ctx, &protocol.CallToolResult{}, server.Delegate{
				Ask:      func(context.Context, protocol.Question) (json.RawMessage, error) { panic("in Ask") },
				Progress: func(protocol.ProgressParams) {},
				Done:     func(json.RawMessage, *protocol.Error) { panic("in Done") },
			})
			check(t, err)
			return next(ctx)
		}))
		open(t, s, protocol.Latest).call(1, "greet")
		synctest.Wait()
		mentions(t, &log, "in Ask", "in Done")
	})
}
