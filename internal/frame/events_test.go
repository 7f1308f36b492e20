package frame_test

import (
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/frame"
)

func TestEventsAreSpelledForTheWire(t *testing.T) {
	for want, got := range map[string][]byte{
		"event: message\ndata: {}\n\n":    append([]byte(string(frame.EventHead(""))+"{}"), frame.EventTail...),
		"id: 7\nevent: message\ndata: ":   frame.EventHead("7"),
		"event: endpoint\ndata: /mcp\n\n": frame.Event("endpoint", "/mcp"),
		"id: 7\nretry: 1500\ndata: \n\n":  frame.Primer("7", 1500*time.Millisecond),
	} {
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
