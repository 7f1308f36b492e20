package proxy

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// A site is a server behind nginx. Its calls last until the test lets them
// finish, so an event that arrives earlier was not held back for the reply.
type site struct {
	url    string
	server *server.Server
	finish chan struct{}
}

func newSite(t *testing.T) *site {
	s := &site{server: server.New("Proxied"), finish: make(chan struct{})}
	s.server.Tool(s.wait)
	s.server.Tool(s.reportAndWait)
	mux := http.NewServeMux()
	mux.Handle("/", s.server.Handler())
	mux.HandleFunc("/mute", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	upstream := httptest.NewServer(mux)
	t.Cleanup(func() {
		_ = s.server.Shutdown(t.Context()) // that has ended, so calls are cancelled at once
		upstream.Close()
	})
	s.url = startNginx(t, upstream.URL)
	return s
}

func (s *site) wait(ctx *server.Context) string {
	select {
	case <-s.finish:
		return "finished"
	case <-ctx.Done():
		return "given up"
	}
}

func (s *site) reportAndWait(ctx *server.Context) string {
	ctx.ReportProgress(1, 2, "")
	return s.wait(ctx)
}

// calls calls a tool on each transport, and returns the streams of the replies.
func (s *site) calls(t *testing.T, tool string) map[string]*stream {
	call := func(c *caller) *stream { return c.request(t, protocol.MethodCallTool, object{"name": tool}) }
	old, events := sseCaller(t, s.url)
	call(old)
	return map[string]*stream{"modern": call(modernCaller(s.url)), "session": call(sessionCaller(t, s.url)), "sse": events}
}

// listeners returns a stream of change notifications on each transport.
func (s *site) listeners(t *testing.T) map[string]*stream {
	listen := modernCaller(s.url).request(t, protocol.MethodListen, object{"notifications": protocol.Filter{Tools: true}})
	listen.await(t, protocol.NotificationAcknowledged)
	session := sessionCaller(t, s.url)
	standing := open(t, http.MethodGet, session.url, session.header, nil)
	standing.await(t, "id:")
	_, events := sseCaller(t, s.url)
	return map[string]*stream{"modern": listen, "session": standing, "sse": events}
}

func awaitOnEach(t *testing.T, what string, streams map[string]*stream, text string) {
	for name, s := range streams {
		t.Run(what+"/"+name, func(t *testing.T) { s.await(t, text) })
	}
}

func TestProgressArrivesWhileTheCallRuns(t *testing.T) {
	s := newSite(t)
	calls := s.calls(t, "report_and_wait")
	awaitOnEach(t, "progress", calls, protocol.NotificationProgress)
	close(s.finish)
	awaitOnEach(t, "result", calls, "finished")
}

func TestChangesArriveWhileTheStreamIsOpen(t *testing.T) {
	s := newSite(t)
	listeners := s.listeners(t)
	s.server.NotifyToolsChanged()
	awaitOnEach(t, "change", listeners, protocol.NotificationToolsChanged)
}

func TestIdleStreamsOutliveTheReadTimeout(t *testing.T) {
	s := newSite(t)
	listeners, calls := s.listeners(t), s.calls(t, "wait")

	// nginx gives up on a mute upstream that was called later, so ours have been idle for longer than it allows.
	time.Sleep(time.Second)
	if err := open(t, http.MethodGet, s.url+"/mute", nil, nil).end(); !errors.Is(err, statusError(http.StatusGatewayTimeout)) {
		t.Fatalf("a mute upstream ended with %v, want a gateway timeout", err)
	}

	s.server.NotifyToolsChanged()
	awaitOnEach(t, "change", listeners, protocol.NotificationToolsChanged)
	close(s.finish)
	awaitOnEach(t, "result", calls, "finished")
}
