package transport_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/transport"
)

func TestEveryRevisionAsksAndSendsLargeMessages(t *testing.T) {
	large := strings.Repeat("line\n", 1<<18)
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
		synctest.Test(t, func(t *testing.T) {
			s, served := server.New("Test"), make(chan error, 1)
			s.Tool(func(ctx *server.Context, text string) (string, error) { return text, ctx.Elicit("Sure?", nil) }, server.Name("echo"), server.Params("text"))
			clientEnd, serverEnd := newConnection()
			go func() { served <- s.ServeConn(t.Context(), serverEnd) }()
			c, err := client.Connect(t.Context(), client.Dialer{Dial: func(context.Context) (transport.Conn, error) { return clientEnd, nil }},
				client.WithRevision(revision), client.WithCallbacks(client.Callbacks{Elicit: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
					return &protocol.ElicitResult{Action: protocol.ElicitAccept}, nil
				}}))
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			if got, err := client.Call[string](t.Context(), c, "echo", map[string]string{"text": large}); got != large || err != nil {
				t.Errorf("got %d bytes and %v", len(got), err)
			}
			serverEnd.Close()
			if <-c.Done(); !errors.Is(c.Err(), client.ErrClosed) || <-served != nil {
				t.Errorf("the client ended with %v", c.Err())
			}
		})
	}
}

func TestAMessageMayHaveNewlinesWhereJSONAllowsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clientEnd, serverEnd := newConnection()
		defer clientEnd.Close()
		go func() { _ = server.New("Test").ServeConn(t.Context(), serverEnd) }()
		for message, want := range map[string]string{
			"{\r\n\"jsonrpc\": \"2.0\",\n\"id\": 1,\n\"method\": \"ping\"\n}\n": `"id":1,"result":{}`,
			"{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"pi\nng\"}":              `-32700`,
		} {
			_ = clientEnd.Write(t.Context(), []byte(message))
			if reply, _ := clientEnd.Read(t.Context()); !strings.Contains(string(reply), want) || strings.Contains(string(reply), "\n") {
				t.Errorf("%q got %q", message, reply)
			}
		}
	})
}

func TestAFailedDialDidNotRun(t *testing.T) {
	_, err := client.Connect(t.Context(), client.Dialer{Name: "queue", Dial: func(context.Context) (transport.Conn, error) { return nil, io.ErrNoProgress }})
	if !errors.Is(err, client.ErrNotRun) || !errors.Is(err, io.ErrNoProgress) || !strings.Contains(err.Error(), "queue") {
		t.Errorf("got %v", err)
	}
}
