package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
)

// replyAmongOtherLines answers with the argument n. Most replies come alone, so that callers get to read their own.
func replyAmongOtherLines(s *stage, m message) {
	var arguments struct{ N int }
	_ = json.Unmarshal([]byte(m.param("arguments")), &arguments)
	n := arguments.N
	reply, note := m.reply(fmt.Sprintf(`{"structuredContent":%d}`, n)), fmt.Sprintf(`{"jsonrpc":"2.0","method":"note","params":{"n":%d}}`, n)
	switch n % 50 {
	case 9:
		s.send(note, reply)
	case 19:
		s.send("", "stray", reply+"\r")
	case 29:
		_, _ = io.WriteString(s.out, reply[:20])
		s.send(reply[20:])
	case 39:
		s.send(reply + strings.Repeat(" ", 100<<10))
	case 49:
		s.send(reply, note)
	default:
		s.send(reply)
	}
}

func callInARun(t *testing.T, c *client.Client, from, to int) {
	for n := from; n < to; n++ {
		if got, err := client.Call[int](t.Context(), c, "mixed", args{"n": n}); got != n || err != nil {
			t.Errorf("call %d gave %d, %v", n, got, err)
			return
		}
	}
}

func TestARunOfCallsLosesNothing(t *testing.T) {
	t.Parallel()
	const calls = 1000
	notes := make(chan string, 4*calls)
	c := connect(t, child("plain"), client.WithCallbacks(client.Callbacks{
		Notification: func(_ string, params json.RawMessage) { notes <- string(params) },
	}))
	callInARun(t, c, 0, calls)
	for n := range calls {
		if n%50 == 9 || n%50 == 49 { // the last of them follows the last reply
			equal(t, <-notes, `{"n":`+strconv.Itoa(n)+`}`)
		}
	}

	var callers sync.WaitGroup
	for i := range 3 {
		callers.Go(func() { callInARun(t, c, i*calls, i*calls+calls/(i+1)) })
	}
	callers.Wait()
	equal(t, c.Close(), nil)
}

func TestARunOfCallsCanEndAnyWay(t *testing.T) {
	t.Parallel()
	c := connect(t, child("plain"))
	callInARun(t, c, 0, 9)
	_, err := c.CallTool(t.Context(), "ignored", nil, client.Timeout(time.Millisecond))
	wantError(t, err, "no reply", context.DeadlineExceeded)

	callInARun(t, c, 0, 9)
	waiting := make(chan error)
	go func() {
		_, err := c.CallTool(t.Context(), "ignored", nil)
		waiting <- err
	}()
	callInARun(t, c, 0, 100)
	_, err = c.CallTool(t.Context(), "exit", nil)
	equal(t, err, nil)
	wantError(t, <-waiting, "the process ended", client.ErrClosed)
}
