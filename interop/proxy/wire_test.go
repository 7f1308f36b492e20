package proxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// A stream is the response to one HTTP request. An SDK would reconnect, and hide that it had been cut.
type stream struct {
	lines  chan string // closed when the response ends
	header http.Header // set before the first line
	err    error       // set before lines is closed
}

type statusError int

func (e statusError) Error() string { return http.StatusText(int(e)) }

// open sends a request, and does not wait for the response.
func open(t *testing.T, method, url string, header http.Header, body []byte) *stream {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	check(t, err)
	request.Header = http.Header{"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}}
	maps.Copy(request.Header, header)
	s := &stream{lines: make(chan string, 100)}
	go func() {
		defer close(s.lines)
		s.err = s.read(request)
	}()
	return s
}

func (s *stream) read(request *http.Request) error {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return statusError(response.StatusCode)
	}
	s.header = response.Header
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		s.lines <- lines.Text()
	}
	return lines.Err()
}

// await returns the next line that contains text. It gives up before a
// keep-alive comment could push out an event that was being held back.
func (s *stream) await(t *testing.T, text string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 12*time.Second)
	defer cancel()
	for skipped := []string{}; ; {
		select {
		case line, ok := <-s.lines:
			if !ok {
				t.Fatalf("the stream ended (error: %v) before %s, after %q", s.err, text, skipped)
			}
			if strings.Contains(line, text) {
				return line
			}
			skipped = append(skipped, line)
		case <-ctx.Done():
			t.Fatalf("%s did not arrive, after %q", text, skipped)
		}
	}
}

// end waits for the response to end, and returns what went wrong with it.
func (s *stream) end() error {
	for range s.lines {
		continue
	}
	return s.err
}

type object = map[string]any

// A caller posts messages to one endpoint.
type caller struct {
	url    string
	header http.Header
	meta   object // of every request
	lastID int
}

var identity = object{"name": "caller", "version": "1.0.0"}

func modernCaller(base string) *caller {
	return &caller{
		url:    base + "/mcp",
		header: http.Header{"Mcp-Protocol-Version": {string(protocol.Latest)}},
		meta:   object{protocol.MetaRevision: protocol.Latest, protocol.MetaClientInfo: identity, protocol.MetaClientCapabilities: object{}},
	}
}

// sessionCaller shakes hands over Streamable HTTP.
func sessionCaller(t *testing.T, base string) *caller {
	t.Helper()
	c := &caller{url: base + "/mcp", header: http.Header{}}
	reply := c.initialize(t, protocol.LatestHandshake)
	reply.await(t, "serverInfo")
	c.header.Set("Mcp-Session-Id", reply.header.Get("Mcp-Session-Id"))
	c.header.Set("Mcp-Protocol-Version", string(protocol.LatestHandshake))
	c.initialized(t)
	return c
}

// sseCaller shakes hands over HTTP+SSE, where all that the server sends is on one stream.
func sseCaller(t *testing.T, base string) (*caller, *stream) {
	t.Helper()
	events := open(t, http.MethodGet, base+"/sse", nil, nil)
	path := strings.TrimSpace(strings.TrimPrefix(events.await(t, "data:"), "data:"))
	c := &caller{url: base + path, header: http.Header{}}
	c.initialize(t, protocol.Revision20241105)
	events.await(t, "serverInfo")
	c.initialized(t)
	return c, events
}

func (c *caller) initialize(t *testing.T, revision protocol.Revision) *stream {
	return c.request(t, protocol.MethodInitialize, object{"protocolVersion": revision, "capabilities": object{}, "clientInfo": identity})
}

func (c *caller) initialized(t *testing.T) {
	check(t, c.post(t, c.header, object{"method": protocol.NotificationInitialized}).end())
}

// request sends a request that asks for progress.
func (c *caller) request(t *testing.T, method string, params object) *stream {
	c.lastID++
	meta := object{protocol.MetaProgressToken: c.lastID}
	maps.Copy(meta, c.meta)
	params["_meta"] = meta
	header := c.header.Clone()
	header.Set("Mcp-Method", method)
	if name, ok := params["name"].(string); ok {
		header.Set("Mcp-Name", name)
	}
	return c.post(t, header, object{"id": c.lastID, "method": method, "params": params})
}

func (c *caller) post(t *testing.T, header http.Header, message object) *stream {
	message["jsonrpc"] = "2.0"
	body, err := json.Marshal(message)
	check(t, err)
	return open(t, http.MethodPost, c.url, header, body)
}
