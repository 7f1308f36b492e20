package frame_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/frame"
)

// readEvents formats the events only at the end, to show that later reads leave earlier data alone.
func readEvents(in io.Reader, limit int) (events []string, err error) {
	var parts [][]any
	r := frame.NewEventReader(in, limit)
	for err == nil {
		var name string
		var data []byte
		if name, data, err = r.Next(); err == nil {
			parts = append(parts, []any{name, r.LastID, data})
		}
	}
	for _, event := range parts {
		events = append(events, fmt.Sprintf("%s|%s|%s", event...))
	}
	return events, err
}

var eventStreams = map[string][]string{
	"data: a\n\ndata:b\n\ndata:  c\n\n":        {"message||a", "message||b", "message|| c"},
	"\uFEFFdata: a\r\ndata: b\r\n\r\n":         {"message||a\nb"},
	"event: e\rdata: a\r\rdata: b\r\r":         {"e||a", "message||b"},
	": comment\nother: x\ndata\ndata: a:b\n\n": {"message||\na:b"},
	"event: e\nid: 1\ndata:\n\ndata: a\n\n":    {"message|1|a"},
	"id: 1\ndata: a\n\nid: \x00\ndata: b\n\n":  {"message|1|a", "message|1|b"},
	"id: 1\n\nid\ndata: a\n\n":                 {"message||a"},
	"data: a\n\ndata: cut short\n":             {"message||a"},
}

func TestEventReader(t *testing.T) {
	for stream, want := range eventStreams {
		if got, err := readEvents(strings.NewReader(stream), 100); !slices.Equal(got, want) || !errors.Is(err, io.EOF) {
			t.Errorf("%q: got %q, %v; want %q", stream, got, err, want)
		}
	}
}

func TestEventReaderLimit(t *testing.T) {
	const limit = 10_000
	full := strings.Repeat("x", limit)
	if got, _ := readEvents(strings.NewReader("data: "+full+"\n\n"), limit); !slices.Equal(got, []string{"message||" + full}) {
		t.Errorf("an event at the limit was not read")
	}
	for _, stream := range []string{"data: x" + full + "\n\n", strings.Repeat("data: x\n", limit), strings.Repeat(":", 100*limit)} {
		in := strings.NewReader(stream)
		_, err := readEvents(in, limit)
		if _, ok := errors.AsType[*frame.TooLongError](err); !ok || len(stream)-in.Len() > 8*limit {
			t.Errorf("%.20q: got %v after %d bytes", stream, err, len(stream)-in.Len())
		}
	}
}

func TestEventReaderResumes(t *testing.T) {
	r := frame.NewEventReader(strings.NewReader(string(frame.Primer("1", time.Second))+"retry: soon\nid: 2\ndata: lost"), 100)
	if _, _, err := r.Next(); err == nil || !r.Ended() {
		t.Fatalf("got %v, want the end", err)
	}
	r.Resume(strings.NewReader(string(frame.Event("e", "a"))))
	if name, data, err := r.Next(); name != "e" || string(data) != "a" || err != nil || r.LastID != "1" || r.Retry != time.Second {
		t.Errorf("got %q %q, %v, with id %q and retry %v", name, data, err, r.LastID, r.Retry)
	}
}

// FuzzEventReader checks that neither how a stream is cut into reads nor how its lines end changes its events.
func FuzzEventReader(f *testing.F) {
	for stream := range eventStreams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		const limit = 64
		want, _ := readEvents(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)), limit)
		for _, in := range []io.Reader{iotest.DataErrReader(strings.NewReader(stream)), iotest.OneByteReader(strings.NewReader(stream))} {
			if got, _ := readEvents(in, limit); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
