package redis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/internal/testkit/redistest"
)

func TestACluster(t *testing.T) {
	t.Parallel()
	nodes := redistest.StartCluster(t)
	connect := func(user string) redis.UniversalClient {
		return redis.NewUniversalClient(&redis.UniversalOptions{Addrs: []string{nodes[0].Addr, nodes[1].Addr}, ReadTimeout: -1, Username: user, Password: user})
	}
	nodes[2].Do("config", "set", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
	a := join(t, "a", connect(""))
	if a.prefix != "mcpfunc:v1:0::Shop:" || !a.warnings.has("allkeys-lru") {
		t.Error(a.prefix, &a.warnings)
	}
	for _, node := range nodes {
		allow(node, "least", a.rule())
		_, err := tryJoin(t, "plain", plain(node.Addr))
		names(t, err, "use a Cluster client")
	}
	_, err := tryJoin(t, "nobody", connect("nobody"))
	names(t, err, "WRONGPASS", "+cluster|slots")
	for _, id := range []string{"b", "c", "d"} {
		works(t, a, join(t, id, connect("least")))
	}
	works(t, join(t, "e", connect("least")), join(t, "f", connect("")))
	for _, node := range nodes {
		node.Do("client", "pause", 8000)
		defer node.Kill()
	}
	failsInTime(t, a, connect(""))
}

func TestAClusterFailsOver(t *testing.T) {
	t.Parallel()
	nodes := redistest.StartCluster(t)
	connect := func() redis.UniversalClient {
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Addr}})
	}
	a, b := join(t, "a", connect()), join(t, "b", connect())
	master, err := a.masterOf(t.Context(), a.channelOf("a"))
	must(t, err)
	old := nodes[slices.IndexFunc(nodes, func(node *redistest.Server) bool { return node.Addr == master.Options().Addr })]
	next := redistest.StartSpare(t, old, nodes)
	old.Kill()
	next.Do("cluster", "failover", "takeover")
	rejoins(t, 5*time.Second, a)
	redistest.Eventually(t, "the other follows", func() bool {
		return b.Delete(t.Context(), "to:a") == nil && a.Send(t.Context(), "b", []byte("hello")) == nil && b.messages.has("hello")
	})
}

func TestTheRestartOfAnyNodeIsAGap(t *testing.T) {
	t.Parallel()
	nodes := redistest.StartCluster(t, "--appendonly", "yes", "--appendfsync", "always")
	a := join(t, "a", redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Addr}}))
	own, err := a.masterOf(t.Context(), a.channelOf("a"))
	must(t, err)
	other := nodes[slices.IndexFunc(nodes, func(node *redistest.Server) bool { return node.Addr != own.Options().Addr })]
	other.Kill()
	other.Revive()
	redistest.Eventually(t, "it reports a gap", func() bool { return a.rejoined.Load() > 0 })
}

func TestSentinelFailsOver(t *testing.T) {
	t.Parallel()
	old, next := redistest.Start(t), redistest.Start(t)
	next.Follow(old)
	sentinel := redistest.StartSentinel(t, old)
	connect := func() redis.UniversalClient {
		return redis.NewUniversalClient(&redis.UniversalOptions{MasterName: "main", Addrs: []string{sentinel.Addr}, ReadTimeout: -1})
	}
	a, b := join(t, "a", connect()), join(t, "b", connect())
	works(t, a, b)
	redistest.Eventually(t, "Sentinel knows the replica", func() bool {
		return strings.Contains(fmt.Sprint(sentinel.Do("sentinel", "replicas", "main")), "master-link-status:ok")
	})
	old.Kill()
	rejoins(t, 30*time.Second, a, b)
	works(t, a, b)
	next.Do("client", "pause", 8000)
	defer next.Kill()
	failsInTime(t, a, connect())
}

func TestAFailoverBehindOneAddress(t *testing.T) {
	t.Parallel()
	cutOff := func(old, next *redistest.Server) {
		old.Do("config", "set", "masteruser", "nobody", "masterauth", "wrong")
		old.Do("replicaof", "127.0.0.1", strings.TrimPrefix(next.Addr, "127.0.0.1:"))
	}
	for name, c := range map[string]struct {
		demote  func(old, next *redistest.Server)
		options redis.Options
	}{
		"follows":         {demote: (*redistest.Server).Follow},
		"cut off":         {demote: cutOff},
		"with no retries": {cutOff, redis.Options{MaxRetries: -1, PoolFIFO: true}},
		"serves nothing": {demote: func(old, next *redistest.Server) {
			old.Do("config", "set", "replica-serve-stale-data", "no")
			cutOff(old, next)
		}},
		"still a master": {func(_, _ *redistest.Server) { time.Sleep(time.Second) }, redis.Options{ConnMaxLifetime: time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, next := redistest.Start(t), redistest.Start(t)
			next.Follow(old)
			front := redistest.StartFront(t, old)
			connect := func() *redis.Client {
				options := c.options
				options.Addr, options.PoolSize = front.Addr, 20
				rdb := redis.NewClient(&options)
				for range 15 {
					conn := rdb.Conn()
					defer conn.Close()
					must(t, conn.Ping(t.Context()).Err())
				}
				return rdb
			}
			a, b := join(t, "a", connect()), join(t, "b", connect())
			works(t, a, b)
			next.Do("replicaof", "no", "one")
			front.Point(next)
			c.demote(old, next)
			next.Do("hset", a.prefix+"r", "x", "new")
			if got, err := a.Get(t.Context(), "r", "x"); got["x"] != "new" {
				t.Errorf("read %v, %v", got, err)
			}
			rejoins(t, 5*time.Second, a, b)
			works(t, a, b)
		})
	}
}

func TestASlowFeedIsKept(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	front := redistest.StartFront(t, server)
	a, b := join(t, "a", plain(server.Addr)), join(t, "b", plain(front.Addr))
	front.Rate.Store(500_000)
	must(t, a.Send(t.Context(), "b", []byte(strings.Repeat(" ", 2<<20))))
	redistest.Eventually(t, "it arrives", func() bool { return b.messages.has(" ") || b.warnings.has("Lost") })
	if b.warnings.has("Lost") {
		t.Error(&b.warnings)
	}
}

func TestARepeatedCommandLeavesTheSameRecord(t *testing.T) {
	t.Parallel()
	front := redistest.StartFront(t, redistest.Start(t))
	rdb := plain(front.Addr)
	defer rdb.Close()
	m := &member{backplane: newBackplane(rdb)}
	for _, lose := range []bool{false, true} { // the first round loads the scripts
		for i, operation := range m.operations(t.Context()) {
			front.Drop.Store(lose)
			must(t, operation())
			if got, err := m.Get(t.Context(), "any"); err != nil || got["a"] != []string{"1", "1", "2", "2", "", ""}[i] {
				t.Errorf("after operation %d: %v, %v", i, got, err)
			}
		}
	}
}
