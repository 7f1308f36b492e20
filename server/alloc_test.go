//go:build !race

package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func mainPaths(t testing.TB) *server.Server {
	s := server.New("Test")
	s.Tool(func(p Point) Point { return p }, server.Name("small"))
	s.Tool(func(n Name) string { return n.Name }, server.Name("echo"))
	for i := range 100 {
		s.Tool(func(Point) {}, server.Name(fmt.Sprint("tool", i)))
		s.Resource(fmt.Sprintf("shelf://%d/{name}", i), func(n Name) string { return n.Name })
	}
	t.Cleanup(func() { _ = s.Shutdown(t.Context()) })
	return s
}

var smallCall = calling(protocol.Latest, 1, "small", `"arguments":{"x":1,"y":2}`)

// overPipe returns a func that sends a request and reads its reply.
func overPipe(t testing.TB, line string) func() []byte {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	s := mainPaths(t)
	go func() { _ = s.Serve(t.Context(), serverIn, serverOut) }()
	sent, reply := []byte(line+"\n"), make([]byte, len(line)+1<<20)
	return func() []byte {
		_, _ = in.Write(sent)
		n := 0
		for n == 0 || reply[n-1] != '\n' {
			more, _ := out.Read(reply[n:])
			n += more
		}
		return reply[:n]
	}
}

// A rise in these counts is a regression. Lower them when they fall.
func TestAllocationsOverAPipe(t *testing.T) {
	if testing.CoverMode() != "" {
		t.Skip("counting coverage adds allocations")
	}
	for name, path := range map[string]struct {
		request string
		most    float64
	}{
		"small call": {smallCall, 21},
		"1 MB call":  {calling(protocol.Latest, 1, "echo", `"arguments":{"name":"`+strings.Repeat("x", 1<<20)+`"}`), 22},
		"list":       {modernList, 12},
		"read":       {request(protocol.Latest, 1, "resources/read", `"uri":"shelf://57/dune"`), 27},
	} {
		exchange := overPipe(t, path.request)
		mentions(t, exchange(), `"result"`, "!isError")
		if got := testing.AllocsPerRun(100, func() { exchange() }); got > path.most {
			t.Errorf("%s: %v allocations, want at most %v", name, got, path.most)
		}
	}
}

type reusedResponse struct {
	header http.Header
	io.Writer
}

func (r reusedResponse) Header() http.Header { return r.header }
func (reusedResponse) WriteHeader(int)       {}

func TestAllocationsOverHTTP(t *testing.T) {
	const most = 32
	h, body, written := mainPaths(t).Handler(), strings.NewReader(smallCall), new(logbook)
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
	r.Header = http.Header{"Content-Type": {"application/json"}, "Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"small"}}
	var w http.ResponseWriter = reusedResponse{http.Header{}, written}
	got := testing.AllocsPerRun(100, func() {
		body.Reset(smallCall)
		h.ServeHTTP(w, r)
	})
	if mentions(t, written, `"structuredContent":{"x":1,"y":2}`); got > most {
		t.Errorf("%v allocations, want at most %v", got, most)
	}
}
