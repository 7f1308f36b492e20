package frame_test

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mcpfunc/mcpfunc/internal/frame"
)

// skipped stands for a line over the limit. No line can equal it.
const skipped = "\n"

// readLines keeps every line to the end before it looks at any, as a caller may.
func readLines(t *testing.T, in io.Reader, limit int) (lines []string) {
	t.Helper()
	var kept [][]byte
	for r := frame.NewLineReader(in, limit); ; {
		line, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if _, tooLong := errors.AsType[*frame.TooLongError](err); tooLong {
			line = []byte(skipped)
		} else if err != nil {
			t.Fatal(err)
		}
		kept = append(kept, line)
	}
	for _, line := range kept {
		lines = append(lines, string(line))
	}
	return lines
}

func TestLineReader(t *testing.T) {
	long := strings.Repeat("x", 300_000)
	for name, c := range map[string]struct {
		input string
		limit int
		want  []string
	}{
		"nothing":             {"", 3, nil},
		"byte-order mark":     {"\uFEFFabc\n", 3, []string{"abc"}},
		"CRLF":                {"abc\r\nd\r\n", 3, []string{"abc", "d"}},
		"blank lines":         {"\n \t\r\na\n\n\nb\n ", 3, []string{"a", "b"}},
		"no last newline":     {"a\nb", 3, []string{"a", "b"}},
		"over the limit":      {"abcd\na\nabcd", 3, []string{skipped, "a", skipped}},
		"far over the limit":  {long + "\na\n" + long, 3, []string{skipped, "a", skipped}},
		"long, at the limit":  {"\uFEFF" + long + "\r\n" + long[:70_000], len(long), []string{long, long[:70_000]}},
		"long, one byte over": {long + "x\na", len(long), []string{skipped, "a"}},
		"no limit":            {long, math.MaxInt, []string{long}},
	} {
		for _, in := range []io.Reader{strings.NewReader(c.input), iotest.DataErrReader(iotest.HalfReader(strings.NewReader(c.input)))} {
			if got := readLines(t, in, c.limit); !slices.Equal(got, c.want) {
				t.Errorf("%s: got %.20q, want %.20q", name, got, c.want)
			}
		}
	}
}

func TestASkippedLineShowsItsEnds(t *testing.T) {
	for _, size := range []int{1000, 64<<10 - 8, 128<<10 - 8, 192<<10 - 8, 1 << 20} {
		_, err := frame.NewLineReader(strings.NewReader("\uFEFFhead"+strings.Repeat("x", size)+"tail\r\n"), 500).Next()
		e, ok := errors.AsType[*frame.TooLongError](err)
		if !ok || !strings.Contains(e.Error(), "500 bytes") {
			t.Fatalf("%d bytes: got %v", size, err)
		}
		if !strings.HasPrefix(string(e.Head), "headx") || !strings.HasSuffix(string(e.Tail), "xtail") || len(e.Head)+len(e.Tail) > 512 {
			t.Errorf("%d bytes: the ends are %q and %q", size, e.Head, e.Tail)
		}
	}
}

func TestALineCutByAnErrorIsDropped(t *testing.T) {
	r := frame.NewLineReader(io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(io.ErrClosedPipe)), 9)
	if line, err := r.Next(); string(line) != "a" || err != nil || !r.Buffered() {
		t.Errorf("first: %q, %v, buffered: %t", line, err, r.Buffered())
	}
	if line, err := r.Next(); line != nil || !errors.Is(err, io.ErrClosedPipe) || r.Buffered() {
		t.Errorf("second: %q, %v, buffered: %t", line, err, r.Buffered())
	}
}

func FuzzLineReader(f *testing.F) {
	f.Add("\uFEFFa\r\n\n bcd \nefgh", uint32(3), uint32(0))
	f.Add("a*b\n*\r\n**", uint32(70_000), uint32(69_999))
	f.Fuzz(func(t *testing.T, input string, limit, stretch uint32) {
		limit %= 1 << 18
		input = strings.Replace(input, "*", strings.Repeat("x", int(stretch%(1<<18))), 4)
		var want []string
		for line := range strings.Lines(input) {
			trimmed := string(frame.Trim([]byte(line)))
			if len(line) >= 64<<10 && len(trimmed) <= int(limit) && len(line) > int(limit)+len("\uFEFF\r\n") {
				t.Skip("the padding of a long line may count against the limit")
			}
			if len(trimmed) > int(limit) {
				want = append(want, skipped)
			} else if trimmed != "" {
				want = append(want, trimmed)
			}
		}
		if got := readLines(t, strings.NewReader(input), int(limit)); !slices.Equal(got, want) {
			t.Errorf("got %.20q, want %.20q", got, want)
		}
	})
}
