//go:build unix

package redis_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/testkit/redistest"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
	"github.com/mcpfunc/mcpfunc/subscriptions/redis"
)

func TestLargeRepliesCrossASlowLink(t *testing.T) {
	f := newFleet(t)
	f.redis.Do("config", "set", "client-output-buffer-limit", "pubsub 8mb 0 0")
	front := redistest.StartFront(t, f.redis)
	front.Rate.Store(20 << 20)
	slow := goredis.NewClient(&goredis.Options{Addr: front.Addr})
	t.Cleanup(func() { slow.Close() })
	f.replicas[1] = f.start("Shop", redis.Replicas(slow))
	large := strings.Repeat("x", 10<<20)
	for _, r := range f.replicas {
		r.Tool(func(ctx *server.Context) (string, error) { return large, ctx.Elicit("Sure?", nil, server.Key("word")) }, server.Name("large"))
	}
	var calls sync.WaitGroup
	for i := range 6 {
		c := caller{fleet: f, user: fmt.Sprint(i)}
		retry := retryOf(c.call(0, "large"))
		calls.Go(func() {
			if got := c.call(1, "large", retry); strings.Count(got, "x") < len(large) {
				t.Errorf("got %.300s", got)
			}
		})
	}
	calls.Wait()
}

func TestAQuestionAfterAFlushIsAnsweredElsewhere(t *testing.T) {
	f := newFleet(t)
	f.redis.Flush()
	ada := caller{fleet: f, user: "ada"}
	second := ada.call(1, "ask", retryOf(ada.call(0, "ask")))
	mentions(t, second, "Second?")
	mentions(t, ada.call(2, "ask", retryOf(second)), "ada said 3")
}

// A replica's own record is on one node, and a task's may be on any other.
func TestRunningTasksOutliveTheDataOfOneNode(t *testing.T) {
	t.Parallel()
	f, nodes := &fleet{t: t}, redistest.StartCluster(t)
	for range 6 {
		rdb := goredis.NewClusterClient(&goredis.ClusterOptions{Addrs: []string{nodes[0].Addr}})
		t.Cleanup(func() { rdb.Close() })
		f.replicas = append(f.replicas, f.start("Shop", redis.Replicas(rdb)))
	}
	ada, finish := caller{fleet: f, user: "ada"}, make(chan struct{})
	f.replicas[0].Tool(func() string { <-finish; return "kept" }, server.Name("finish"), tasks.Optional())
	var ids []string
	for range 16 {
		ids = append(ids, taskOf(ada.call(0, "finish")))
	}
	poll := func(replica int, id string) string {
		return ada.send(replica, "tasks/get", id, `"taskId":"`+id+`"`).String()
	}
	time.Sleep(7 * time.Second) // so that the replicas are old enough to judge a lease
	mentions(t, poll(1, "unknown"), "not found")
	nodes[1].Flush()
	for i := range len(ids) * len(f.replicas) {
		if got := poll(i/len(ids), ids[i%len(ids)]); !strings.Contains(got, `"working"`) && !strings.Contains(got, "try again") {
			t.Errorf("a running task: %s", got)
			break
		}
	}
	close(finish)
	for _, id := range ids {
		redistest.Eventually(t, "the result is there", func() bool { return strings.Contains(poll(1, id), "kept") })
	}
}

func TestWhatIsAcceptedDuringARestartArrives(t *testing.T) {
	f := newFleet(t)
	ada := caller{fleet: f, user: "ada"}
	ada.session = ada.do(0, http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}}}}`).Header.Get("Mcp-Session-Id")
	ada.ping(1)
	asking, question := ada.send(0, "tools/call", "", `"name":"ask"`), ""
	for question == "" {
		question = asking.next()
	}
	var requests sync.WaitGroup
	defer requests.Wait()
	requests.Go(func() {
		ada.do(0, http.MethodPost, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"wait"}}`)
	})
	<-f.waiting
	f.redis.Kill()
	for _, members := range []string{
		fmt.Sprintf(`"id":%s,"result":%s`, rawjson.Lookup([]byte(question), "id"), answer), `"method":"notifications/cancelled","params":{"requestId":2}`,
	} {
		requests.Go(func() {
			got := ada.do(1, http.MethodPost, `{"jsonrpc":"2.0",`+members+`}`)
			for ; got.StatusCode == http.StatusServiceUnavailable; got = ada.do(1, http.MethodPost, `{"jsonrpc":"2.0",`+members+`}`) {
				mentions(t, got.Header, "Retry-After")
				time.Sleep(100 * time.Millisecond)
			}
			mentions(t, got.StatusCode, "202")
		})
	}
	time.Sleep(2500 * time.Millisecond)
	f.redis.Revive()
	mentions(t, asking.next(), "Second?")
	mentions(t, <-f.causes, "cancelled")
}

func TestADrainKeepsTheResultOfATaskThatEndsInAnOutage(t *testing.T) {
	f := newFleet(t)
	ada, finish, stopped := caller{fleet: f, user: "ada"}, make(chan string), make(chan error)
	f.replicas[0].Tool(func() string { return <-finish }, server.Name("finish"), tasks.Optional())
	id := taskOf(ada.call(0, "finish"))
	f.redis.Kill()
	go func() { stopped <- f.replicas[0].Shutdown(t.Context()) }()
	finish <- "kept"
	select {
	case err := <-stopped:
		t.Fatal("the shutdown did not wait:", err)
	case <-time.After(3 * time.Second):
	}
	f.redis.Revive()
	mentions(t, <-stopped, "<nil>")
	redistest.Eventually(t, "the result is there", func() bool {
		return strings.Contains(ada.send(1, "tasks/get", id, `"taskId":"`+id+`"`).String(), "kept")
	})
}

func TestAReplicaThatStopsDeniesNoSession(t *testing.T) {
	f := newFleet(t)
	var pings sync.WaitGroup
	busy, stop := context.WithCancel(t.Context())
	for i := range 8 {
		c := caller{fleet: f}.join(i % 3)
		pings.Go(func() {
			for last := false; !last; {
				last = busy.Err() != nil
				got := c.send(0, "ping", "", "")
				if body := got.String(); got.StatusCode != http.StatusOK && got.StatusCode != http.StatusServiceUnavailable {
					t.Error(got.StatusCode, body)
				}
			}
			mentions(t, c.ping(1), "200")
		})
	}
	f.stop(0)
	stop()
	pings.Wait()
}

func TestAReplacedResourceIsAnUpdateEverywhere(t *testing.T) {
	f := newFleet(t)
	f.replicas[0].Resource("a://b", func() string { return "old" })
	listen := caller{fleet: f}.send(1, "subscriptions/listen", "", `"notifications":{"resourceSubscriptions":["a://b"]}`)
	mentions(t, listen.next(), "acknowledged")
	mentions(t, f.replicas[0].AddResource("a://b", func() string { return "new" }), "<nil>")
	mentions(t, listen.next(), "resources/updated", "a://b")
}

func TestARefusalKeepsTheServerFromStarting(t *testing.T) {
	t.Parallel()
	f := &fleet{t: t, redis: redistest.Start(t)}
	f.redis.Do("acl", "setuser", "default", "resetchannels")
	mentions(t, server.New("Shop", redis.Replicas(f.connect(0))).Start(t.Context()), "NOPERM", "channel", "ACL rule")
}
