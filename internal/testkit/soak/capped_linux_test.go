package soak_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"

	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

const (
	// childVariable makes the test binary a server with the default limits.
	childVariable = "SERVE_UNDER_A_CAP"
	memoryCap     = 2 << 30
	userHeader    = "X-User"
)

// A row takes 512 bytes, though its JSON may be {}.
type row struct {
	Cells [32]string `json:"cells,omitzero"`
}

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		m.Run()
	} else if err := errors.Join(capMemory(), serveAsChild()); err != nil {
		log.Fatal(err)
	}
}

// capMemory leaves the race detector alone, since its shadow memory would count.
func capMemory() error {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return nil
	}
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap})
}

// serveAsChild serves stdio, and HTTP on the listener that it inherits.
func serveAsChild() error {
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		return err
	}
	s := server.New("Capped", quiet, server.WithHTTPMiddleware(trustUserHeader))
	s.Tool(func(in text) string { return fmt.Sprint("length ", len(in.Text)) }, server.Name("length"), server.AllowUnknownArguments())
	s.Tool(func(in struct{ Items []row }) string { return fmt.Sprint("count ", len(in.Items)) }, server.Name("count"))
	s.Tool(func(json.RawMessage) {}, server.Name("by_hand"),
		server.InputSchema(handwritten.MustCompile(`{"type":"object","properties":{"Items":{"items":{"type":"string"}}}}`)))
	s.Tool(func(ctx *server.Context, in text) error {
		ctx.ReportProgress(1, 0, "running")
		return block(ctx, in)
	}, server.Name("block"))
	s.Tool(block, server.Name("block_task"), tasks.Required())
	s.Tool(ask, server.Name("ask"))
	s.Tool(func(in text) (err error) {
		for i := range in.Times {
			err = errors.Join(err, s.AddTool(func() {}, server.Name(fmt.Sprint(in.Text, i))))
		}
		return err
	}, server.Name("register"))
	go func() { _ = s.ServeListener(context.Background(), listener) }() // a failure shows in the requests
	return s.ServeStdio(context.Background())
}

func trustUserHeader(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user := r.Header.Get(userHeader); user != "" {
			r = r.WithContext(server.Authenticated(r.Context(), &server.Principal{Subject: user}))
		}
		next.ServeHTTP(w, r)
	})
}
