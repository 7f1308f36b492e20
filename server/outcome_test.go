package server_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

// A database commits slowly. As over a network, a commit that is cancelled fails and takes effect all the same.
type database struct {
	commitTakes time.Duration
	rows        atomic.Int32
}

func (db *database) begin(ctx context.Context) (tx, func(error) error, error) {
	return "", func(outcome error) error {
		if outcome != nil {
			return nil
		}
		db.rows.Add(1)
		return sleep(ctx, db.commitTakes)
	}, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A race is one call, whose handler works for a second and then commits, and one interruption of it.
type race struct {
	revision                          protocol.Revision
	transport, delivery, interruption string
	at, commitTakes                   time.Duration
	deaf                              bool // the handler ignores its Context
}

const raceWork = time.Second

func TestTheCallerTheDatabaseAndMiddlewareAgree(t *testing.T) {
	const tick = time.Millisecond
	var races []race
	for _, revision := range []protocol.Revision{protocol.Latest, handshake} {
		for _, way := range []string{"pipe plain", "pipe paused", "pipe task", "http plain", "http paused", "http task"} {
			transport, delivery, _ := strings.Cut(way, " ")
			for _, interruption := range []string{"timeout", "cancel", "hang-up", "shutdown"} {
				for _, commit := range []time.Duration{500 * tick, 8 * time.Second} { // the second outlasts a shutdown's last wait
					end := raceWork + commit
					for _, at := range []time.Duration{100 * tick, raceWork - tick, raceWork, raceWork + tick, raceWork + 100*tick, end - tick, end, end + tick} {
						races = append(races, race{revision, transport, delivery, interruption, at, commit, false})
						if at < raceWork {
							races = append(races, race{revision, transport, delivery, interruption, at, commit, true})
						}
					}
				}
			}
		}
	}
	for _, r := range races {
		t.Run(fmt.Sprint(r), func(t *testing.T) { synctest.Test(t, r.run) })
	}
}

// verdictOf sorts what was said of a call.
func verdictOf(said string) string {
	switch {
	case said == "":
		return "nothing"
	case strings.Contains(said, "may have taken effect"):
		return "unknown"
	case strings.Contains(said, "saved"):
		return "success"
	}
	return "failure"
}

func (r race) run(t *testing.T) {
	db, working, seen := &database{commitTakes: r.commitTakes}, make(chan struct{}), make(chan string, 10)
	s := r.newServer(t, db, working, seen)
	caller := r.call(t, s)
	<-working
	time.Sleep(r.at)
	switch r.interruption {
	case "cancel":
		caller.cancel()
	case "hang-up":
		caller.hangUp()
	case "shutdown":
		expired, cancel := context.WithCancel(t.Context())
		cancel()
		_ = s.Shutdown(expired)
	}
	time.Sleep(time.Minute)

	if len(seen) != 1 {
		t.Fatalf("middleware saw %d outcomes", len(seen))
	}
	said, logged := caller.heard(), <-seen
	told, committed := verdictOf(said), db.rows.Load() == 1
	truth := map[bool]string{true: "success", false: "failure"}[committed]
	unheard := !r.isTask() && (r.interruption == "cancel" || r.interruption == "hang-up" && !r.resumes())
	unknowable := r.deaf && r.interruption == "timeout" && r.at < raceWork-250*time.Millisecond ||
		r.interruption == "shutdown" && r.at >= raceWork && r.at+5*time.Second <= raceWork+r.commitTakes
	switch {
	case told == "nothing" && unheard:
		equal(t, verdictOf(logged), truth)
	case told == truth, told == "unknown" && unknowable:
		equal(t, verdictOf(logged), told)
	default:
		t.Errorf("the truth is %s, and the caller was told: %s", truth, said)
	}
	if goesOn := r.interruption == "hang-up" && (r.isTask() || r.resumes()); r.at != raceWork || goesOn {
		equal(t, committed, r.at > raceWork || goesOn)
	}
}

func (r race) isTask() bool  { return r.delivery == "task" && r.revision.Modern() }
func (r race) resumes() bool { return r.transport == "http" && !r.revision.Modern() }

func (r race) newServer(t *testing.T, db *database, working chan<- struct{}, seen chan<- string) *server.Server {
	s := newServer(t)
	s.Provide(db.begin)
	s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		result, err := next(ctx)
		if ctx.Request().Method() == protocol.MethodCallTool {
			seen <- fmt.Sprint(result, err)
		}
		return result, err
	})
	options := []server.Option{server.Name("save")}
	if r.delivery == "task" {
		options = append(options, tasks.Optional())
	}
	if r.interruption == "timeout" {
		options = append(options, server.Timeout(r.at))
	}
	s.Tool(func(ctx *server.Context, _ server.Dep[tx]) (string, error) {
		if r.delivery == "paused" {
			if _, err := greet(ctx); err != nil {
				return "", err
			}
		}
		ctx.ReportProgress(1, 0, "") // which opens an HTTP response, so that it can be dropped
		close(working)
		if r.deaf {
			time.Sleep(raceWork)
			return "saved", nil
		}
		return "saved", sleep(ctx, raceWork)
	}, options...)
	return s
}

// A racer is the client in a race.
type racer struct {
	cancel, hangUp func()
	heard          func() string // the call's final outcome, or ""
}

// A line is a client's way to the server on either transport.
type line struct {
	send   func(message string)
	next   func() string
	hangUp func()
	resume func()
}

func (r race) connect(t *testing.T, s *server.Server) line {
	if r.transport == "pipe" {
		w := open(t, s, r.revision)
		return line{w.write, w.next, w.hangUp, func() {}}
	}
	web := hosted(t, s)
	if !r.revision.Modern() {
		web = web.join(r.revision)
	}
	var latest response
	return line{
		send: func(message string) {
			if id := member(message, "params", "taskId"); id != "" {
				web = web.with("Mcp-Name", strings.Trim(id, `"`))
			}
			if got := web.post(message); got.StatusCode != http.StatusAccepted {
				latest = got
			}
		},
		next: func() string {
			if latest.Header.Get("Content-Type") == "application/json" {
				return strings.SplitN(latest.String(), " ", 3)[2]
			}
			return latest.next()
		},
		hangUp: func() { latest.Body.Close() },
		resume: func() { latest = web.with("Last-Event-ID", latest.events.LastID).do(http.MethodGet, "") },
	}
}

// call makes the call, answers its question, and returns once the handler is at work.
func (r race) call(t *testing.T, s *server.Server) racer {
	l := r.connect(t, s)
	send := func(method string, members ...string) {
		message := request(r.revision, 1, method, members...)
		if !r.revision.Modern() {
			message = request(r.revision, 1, method, append(members, `"_meta":{"progressToken":1}`)...)
		}
		l.send(strings.NewReplacer(`"_meta":{"io`, `"_meta":{"progressToken":1,"io`, `"roots":{}`, `"extensions":{"`+protocol.ExtensionTasks+`":{}}`).Replace(message))
	}
	send(protocol.MethodCallTool, `"name":"save"`)
	first := l.next()
	if r.isTask() {
		id := member(first, "result", "taskId")
		return racer{
			cancel: func() { send(protocol.MethodCancelTask, `"taskId":`+id); l.next() },
			hangUp: l.hangUp,
			heard: func() string { // from its record, since the server may have stopped
				record, _ := s.Store().Get(t.Context(), fmt.Sprintf("%s/v1/%x", protocol.ExtensionTasks, sha256.Sum256([]byte(strings.Trim(id, `"`)))))
				return record["final"]
			},
		}
	}
	if r.delivery == "paused" {
		if r.revision.Modern() {
			send(protocol.MethodCallTool, `"name":"save"`, answering(first, accepted("Ada")))
		} else {
			l.send(`{"jsonrpc":"2.0","id":` + member(first, "id") + `,"result":` + accepted("Ada") + `}`)
		}
		first = l.next()
	}
	mentions(t, first, protocol.NotificationProgress)
	reply := make(chan string, 1)
	go func() { reply <- l.next() }()
	c := racer{cancel: func() { l.send(cancellation(1)) }, hangUp: l.hangUp}
	if r.transport == "http" && r.revision.Modern() {
		c.cancel = l.hangUp
	}
	c.heard = func() string {
		synctest.Wait()
		if len(reply) == 0 {
			return ""
		}
		said := <-reply
		if said == "EOF" && r.interruption == "hang-up" && r.resumes() {
			l.resume()
			said = l.next()
		}
		return strings.TrimPrefix(said, "EOF")
	}
	return c
}
