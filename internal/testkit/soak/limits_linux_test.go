package soak_test

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfunc/mcpfunc/protocol"
)

var heavy = flag.Bool("heavy", false, "also try the limits that take minutes, or a gigabyte of memory")

// TestLimits tries each default limit just under and far over, each on a server process of its own.
func TestLimits(t *testing.T) {
	for _, trial := range []struct {
		name  string
		try   func(*child)
		heavy bool
	}{
		{"message size", tryMessageSize, false},
		{"nesting", tryNesting, false},
		{"URIs of a listen", tryListenURIs, false},
		{"paused calls of a caller", tryPausedPerCaller, false},
		{"list page", tryListPage, false},
		{"running tasks", tryTasks, false},
		{"endless message", tryEndlessMessage, true},
		{"dense messages", tryDenseMessages, true},
		{"uploads", tryUploads, true},
		{"running requests", tryRunning(4096, 40_000, 0), true},
		{"bytes of running requests", tryRunning(16, 64, nearlyFull), true},
		{"URIs of a session", trySessionURIs, true},
		{"listens", tryListens, true},
		{"bytes of subscriptions", trySubscriptionBytes, true},
		{"paused calls", tryPaused(10_000, 50_000, 0), true},
		{"bytes of paused calls", tryPaused(256, 1024, 1<<20-4096), true},
		{"sessions", trySessions, true},
	} {
		t.Run(trial.name, func(t *testing.T) {
			if trial.heavy && !*heavy {
				t.Skip("needs -heavy")
			}
			trial.try(startChild(t))
		})
	}
}

const (
	nearlyFull = 16<<20 - 4096 // a text that leaves room for the rest of its message
	tooLong    = "limit of 16777216 bytes"
	tooMany    = "limit of 10000 URIs"
	staleState = "Invalid or expired requestState"
)

func carrying(tool string, size int) request {
	return toolCall(tool, `"text":"%s"`, strings.Repeat("x", size))
}

func (c *child) stillServes() {
	c.Helper()
	c.pipe("afterwards", 1, toolCall("length", ""), "length 0")
}

func tryMessageSize(c *child) {
	under, over, length := carrying("length", nearlyFull), carrying("length", 48<<20), fmt.Sprint("length ", nearlyFull)
	c.pipe("stdio, 16 MiB less 4 KiB", 1, under, length)
	c.postOnce("HTTP, 16 MiB less 4 KiB", under, "200 OK", length)
	c.pipe("stdio, 48 MiB", 1, over, tooLong)
	c.postOnce("HTTP, 48 MiB", over, "413", tooLong)
	c.stillServes()
}

type filler struct{}

func (filler) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = 'x'
	}
	return len(into), nil
}

func tryEndlessMessage(c *child) {
	endless := func(int) io.Reader { return io.LimitReader(filler{}, memoryCap+1) }
	c.pipeEach("stdio, a line longer than the memory cap", 1, endless, tooLong)
	c.step("HTTP, the same with no Content-Length", func() {
		if _, got := c.post(request{}.header(c.revision, ""), endless(0)); !cutOff(got) {
			c.want(got, "413", tooLong)
		}
	})
	c.stillServes()
}

// cutOff reports whether the server closed the connection of an upload, and its refusal was lost with it.
func cutOff(got string) bool { return strings.HasPrefix(got, "Post ") }

// tryDenseMessages sends messages within the limit that are much larger once decoded.
func tryDenseMessages(c *child) {
	const items = nearlyFull / len("{},")
	c.pipe("5.6 million empty URIs", 1, listen(make([]string, items)...), tooMany)
	dense := toolCall("count", `"Items":[%s{}]`, strings.Repeat("{},", items-1))
	c.pipe("5.6 million empty structs of 512 bytes", 1, dense, "once decoded")
	c.pipe("the same, 16 at once", 16, dense, "once decoded")
	dense.target = "by_hand"
	c.pipe("the same, each breaking a hand-written schema", 1, dense, "limit of 500000 values")
	c.pipe("499,000 that break it", 1, toolCall("by_hand", `"Items":[%s{}]`, strings.Repeat("{},", 499_000)), "expected a string")
	c.stillServes()
}

func tryUploads(c *child) {
	r := carrying("length", nearlyFull)
	body := r.spell(c.revision, 1)
	c.step("100 uploads of 16 MiB at once", func() {
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() {
				_, got := c.post(r.header(c.revision, ""), strings.NewReader(body))
				if !strings.HasPrefix(got, "200") && !strings.HasPrefix(got, "503") && !cutOff(got) {
					c.Errorf("got %.200s", got)
				}
			})
		}
		all.Wait()
	})
	c.stillServes()
}

func tryNesting(c *child) {
	nested := func(depth int) request { // the message, its params and its arguments are three levels
		return toolCall("length", `"other":%s%s`, strings.Repeat("[", depth-3), strings.Repeat("]", depth-3))
	}
	c.pipe("stdio, 512 deep", 1, nested(512), "length 0")
	c.postOnce("HTTP, 512 deep", nested(512), "length 0")
	c.pipe("stdio, 1,000,000 deep", 1, nested(1e6), "limit of 512")
	c.postOnce("HTTP, 1,000,000 deep", nested(1e6), "400", "limit of 512")
}

func tryRunning(fit, excess, size int) func(*child) {
	return func(c *child) {
		const busy = "requests are at the limit of 4096, or of 268435456 bytes"
		r, first := carrying("block", size), c.lastID.Load()+1
		c.pipe(fmt.Sprint(fit, " that fit"), fit, r, protocol.NotificationProgress)
		if c.postOnce("HTTP, one more", r, "503", busy).Get("Retry-After") == "" {
			c.Error("no Retry-After")
		}
		c.pipe("stdio, one more", 1, r, busy)
		c.pipe(fmt.Sprint("stdio, ", excess, " more"), excess, r, busy)
		_, _ = fmt.Fprintln(c.in, cancellation(first))
		c.check(c.in.Flush())
		small := toolCall("length", "")
		if !eventually(func() bool {
			_, got := c.post(small.header(c.revision, ""), c.spell(small))
			return strings.HasPrefix(got, "200")
		}) {
			c.Error("a cancellation made no room")
		}
	}
}

func listenTo(count int) request {
	uris := make([]string, count)
	for i := range uris {
		uris[i] = fmt.Sprint("a://", i)
	}
	return listen(uris...)
}

func tryListenURIs(c *child) {
	c.pipe("10,000 URIs", 1, listenTo(10_000), protocol.NotificationAcknowledged)
	c.pipe("200,000 URIs", 1, listenTo(200_000), tooMany)
}

func trySessionURIs(c *child) {
	c.revision = protocol.LatestHandshake
	c.pipe("initialize", 1, initialize(c.revision), `"result"`)
	subscribe := func(int) io.Reader {
		return c.spell(request{method: protocol.MethodSubscribe, target: fmt.Sprint("a://", c.lastID.Load())})
	}
	c.pipeEach("10,000 URIs", 10_000, subscribe, `"result"`)
	c.pipeEach("100,000 more", 100_000, subscribe, tooMany)
}

const subscriptionsFull = "subscriptions are at the limit of 100000, or of 536870912 bytes"

func tryListens(c *child) {
	c.pipe("100,000 listens", 100_000, listenTo(1), protocol.NotificationAcknowledged)
	c.postOnce("HTTP, one more", listenTo(1), "503", subscriptionsFull)
	c.pipe("100,000 more", 100_000, listenTo(1), subscriptionsFull)
	c.stillServes()
}

func trySubscriptionBytes(c *child) {
	r := listenTo(10_000)
	c.pipe("130 listens of 10,000 URIs", 130, r, protocol.NotificationAcknowledged)
	c.pipe("10 across the limit", 10, r)
	c.pipe("500 more", 500, r, subscriptionsFull)
	c.stillServes()
}

func tryPaused(fit, excess, size int) func(*child) {
	return func(c *child) {
		const asked = `"input_required"`
		r := carrying("ask", size)
		oldest, second := c.pipe("the oldest", 1, r, asked), c.pipe("the second", 1, r, asked)
		c.pipe(fmt.Sprint("the rest of ", fit, " that fit"), fit-2, r, asked)
		c.pipe("the oldest resumes", 1, r.retry(oldest), granted)
		c.pipe(fmt.Sprint(excess, " more"), excess, r, asked)
		newest := c.pipe("the newest", 1, r, asked)
		c.pipe("the second is gone", 1, r.retry(second), staleState)
		c.pipe("the newest resumes", 1, r.retry(newest), granted)
	}
}

func tryPausedPerCaller(c *child) {
	r := toolCall("ask", "")
	as := func(user string, r request) message {
		header := r.header(c.revision, "")
		header.Set(userHeader, user)
		_, got := c.post(header, c.spell(r))
		m, err := parse(strings.TrimPrefix(got, "200 OK"))
		c.check(err)
		return m
	}
	other := as("bob", r)
	var paused []message
	pause := func(n int) func() {
		return func() {
			for range n {
				paused = append(paused, as("ann", r))
			}
		}
	}
	c.step("100 that fit", pause(100))
	c.want(as("ann", r.retry(paused[0])).text, granted)
	c.step("400 more", pause(400))
	c.want(as("ann", r.retry(paused[399])).text, staleState)
	c.want(as("ann", r.retry(paused[400])).text, granted)
	c.want(as("bob", r.retry(other)).text, granted)
}

func trySessions(c *child) {
	c.revision = protocol.LatestHandshake
	hello, ping := initialize(c.revision), request{method: protocol.MethodPing}
	open := func(n int) (first string) {
		for i := range n {
			header, got := c.post(hello.header(c.revision, ""), c.spell(hello))
			if c.want(got, "200 OK"); i == 0 {
				first = header.Get(sessionHeader)
			}
		}
		return first
	}
	use := func(session, want string) {
		_, got := c.post(ping.header(c.revision, session), c.spell(ping))
		c.want(got, want)
	}
	oldest, unused := open(1), open(1)
	c.step("100,000 sessions", func() { open(100_000 - 2) })
	use(oldest, "200 OK")
	c.step("100,000 more", func() { open(100_000) })
	use(oldest, "200 OK")
	use(unused, "404")
}

func tryListPage(c *child) {
	list := request{method: protocol.MethodListTools}
	own := len(c.pipe("the child's own tools", 1, list).Result.Tools)
	c.pipe("registering", 1, toolCall("register", `"text":"a","times":%d`, 1000-own), `"content":[]`)
	if page := c.pipe("1,000 tools", 1, list).Result; len(page.Tools) != 1000 || page.Next != "" {
		c.Errorf("got %d tools and the cursor %q", len(page.Tools), page.Next)
	}
	c.pipe("registering", 1, toolCall("register", `"text":"b","times":4000`), `"content":[]`)
	for i := range 5 {
		page := c.pipe(fmt.Sprint("5,000 tools, page ", i+1), 1, list).Result
		if len(page.Tools) != 1000 || (page.Next == "") != (i == 4) {
			c.Errorf("got %d tools and the cursor %q", len(page.Tools), page.Next)
		}
		list.members = fmt.Sprintf(`"cursor":%q,`, page.Next)
	}
}

func tryTasks(c *child) {
	r := toolCall("block_task", "")
	c.pipe("1,000 that fit", 1000, r, `"status":"working"`)
	c.pipe("3,000 more", 3000, r, "limit of 1000 running")
	c.stillServes()
}
