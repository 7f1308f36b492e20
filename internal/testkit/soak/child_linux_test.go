package soak_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// A child is a server process, and the client of its stdio and its HTTP.
type child struct {
	*testing.T
	pid      int
	revision protocol.Revision
	in       *bufio.Writer
	out      chan string
	url      string
	web      *http.Client
	lastID   atomic.Int64
}

func startChild(t *testing.T) *child {
	c := &child{T: t, revision: protocol.Latest, out: make(chan string), web: &http.Client{Transport: &http.Transport{ExpectContinueTimeout: patience}}}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	c.check(err)
	defer listener.Close()
	socket, err := listener.File()
	c.check(err)
	defer socket.Close()

	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr, cmd.ExtraFiles = append(os.Environ(), childVariable+"=1"), &stderr, []*os.File{socket}
	in, err := cmd.StdinPipe()
	c.check(err)
	out, err := cmd.StdoutPipe()
	c.check(err)
	c.check(cmd.Start())
	c.pid, c.in, c.url = cmd.Process.Pid, bufio.NewWriter(in), "http://"+listener.Addr().String()+"/mcp"
	go func() {
		defer close(c.out)
		eachLine(out, "", func(line string) { c.out <- line })
	}()
	t.Cleanup(func() {
		for range c.out {
		}
		_ = cmd.Wait() // the end of the test killed it
		c.web.CloseIdleConnections()
		if stderr.Len() > 0 {
			t.Errorf("the server printed: %.1500s", &stderr)
		}
	})
	c.pipe("at rest", 1, toolCall("length", ""), "length 0")
	return c
}

func (c *child) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *child) want(got string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			c.Fatalf("want %q in: %.400s", part, got)
		}
	}
}

var peakPattern = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// step logs how long some work took, and the most memory that the server has held so far.
func (c *child) step(name string, work func()) {
	c.Helper()
	began := time.Now()
	work()
	took := time.Since(began)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.pid))
	peak := peakPattern.FindSubmatch(status)
	if peak == nil {
		c.Fatalf("%s: the server died", name)
	}
	kibibytes, _ := strconv.Atoi(string(peak[1]))
	c.Logf("%-48s %10v %5d MiB", name, took.Round(100*time.Microsecond), kibibytes>>10)
}

// pipe sends a request n times on stdio, wants one message for each, and returns the first.
func (c *child) pipe(name string, n int, r request, want ...string) message {
	c.Helper()
	return c.pipeEach(name, n, func(int) io.Reader { return c.spell(r) }, want...)
}

func (c *child) spell(r request) io.Reader {
	return strings.NewReader(r.spell(c.revision, c.lastID.Add(1)))
}

func (c *child) pipeEach(name string, n int, line func(i int) io.Reader, want ...string) (first message) {
	c.Helper()
	c.step(name, func() {
		c.Helper()
		written := make(chan struct{})
		go func() { // a failure shows as a missing message
			defer close(written)
			for i := range n {
				_, _ = io.Copy(c.in, line(i))
				_ = c.in.WriteByte('\n')
			}
			_ = c.in.Flush()
		}()
		for i := range n {
			select {
			case got := <-c.out:
				if c.want(got, append(want, "jsonrpc")...); i == 0 {
					first, _ = parse(got)
				}
			case <-time.After(patience):
				c.Fatalf("%s: message %d of %d never came", name, i+1, n)
			}
		}
		<-written
	})
	return first
}

// post returns a response's headers, and its status followed by its messages; or else the error's text.
func (c *child) post(header http.Header, body io.Reader) (http.Header, string) {
	response, err := fetch(c.Context(), c.web, http.MethodPost, c.url, header, body)
	if err != nil {
		return nil, err.Error()
	}
	got := []string{response.Status}
	eachMessage(response, response.Body, func(text string) { got = append(got, text) })
	return response.Header, strings.Join(got, "\n")
}

func (c *child) postOnce(name string, r request, want ...string) (answered http.Header) {
	c.Helper()
	header, body := r.header(c.revision, ""), c.spell(r)
	header.Set("Expect", "100-continue") // so that an early refusal is not lost to a broken write
	c.step(name, func() {
		var got string
		answered, got = c.post(header, body)
		c.want(got, want...)
	})
	return answered
}
