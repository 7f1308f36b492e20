package oauth

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"testing"

	"github.com/mcpfunc/mcpfunc/internal/testkit/issuertest"
	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
)

func greet(ctx *server.Context) string {
	return fmt.Sprint(ctx.Principal().Subject, " on ", ctx.Request().Revision())
}

// serve starts a server whose resource is its origin and a path, and returns the origin.
func serve(t *testing.T, issuer *issuertest.Issuer, path string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	origin := "http://" + listener.Addr().String()
	s := server.New("shop", server.WithLogger(slog.New(slog.DiscardHandler)),
		auth.Require(auth.Config{Resource: origin + path, Issuer: issuer.URL, Scopes: []string{"browse"}}))
	s.Tool(greet, server.Name("browse"))
	s.Tool(greet, server.Name("order"), auth.Scope("order"))
	s.Tool(greet, server.Name("refund"), auth.Scope("refund"))
	served := make(chan error, 1)
	go func(ctx context.Context) { served <- s.ServeListener(ctx, listener) }(t.Context())
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return origin
}

func TestTypeScriptClientSignsInAndStepsUp(t *testing.T) {
	rig.Tool(t, "mcp-inspector") // so node_modules is there
	issuer, stop := issuertest.Start()
	defer stop()
	for _, test := range []struct {
		sdk, way           string
		resource, endpoint string
		revision           protocol.Revision
	}{
		{"v2", "modern", "/mcp", "/mcp", protocol.Latest},
		{"v2", "handshake", "/mcp", "/mcp", protocol.LatestHandshake},
		{"v2", "sse", "", "/sse", protocol.LatestHandshake},
		{"v1", "handshake", "", "/mcp", protocol.LatestHandshake},
		{"v1", "sse", "/sse", "/sse", protocol.LatestHandshake},
	} {
		t.Run(test.sdk+" "+test.way, func(t *testing.T) {
			cmd := rig.Command(t, "node", "testdata/signin.mjs", test.sdk, test.way, serve(t, issuer, test.resource)+test.endpoint)
			var stderr bytes.Buffer
			cmd.Stderr = &stderr
			output, err := cmd.Output()
			var got struct{ Consents, Results []string }
			if err != nil || json.Unmarshal(output, &got) != nil {
				t.Fatalf("%v\n%s%s", err, output, &stderr)
			}
			greeting := fmt.Sprint(issuertest.User, " on ", test.revision)
			consents, results := []string{"browse", "browse order", "browse order refund"}, []string{greeting, greeting, greeting}
			if test.way == "sse" { // whose replies have no HTTP status to step up on
				consents, results = consents[:1], []string{greeting, "error 403", "error 403"}
			}
			if !slices.Equal(got.Consents, consents) || !slices.Equal(got.Results, results) {
				t.Errorf("got %s\nwant the consents %q and the results %q", output, consents, results)
			}
		})
	}
}
