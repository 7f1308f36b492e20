package server_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

type tenant string

func notAda(ctx *server.Context) bool { return !isAda(ctx) }

func TestADeepServerNeverGetsAnotherParentsDeps(t *testing.T) {
	leaf, shared := named(t, "Leaf"), named(t, "Shared")
	leaf.Tool(func(of server.Dep[tenant]) string { return string(of.Value) }, server.Name("whose"))
	shared.Mount("", leaf)
	acme, zenith := named(t, "Acme"), named(t, "Zenith")
	acme.Lifespan(returning(tenant("acme's data")))
	zenith.Lifespan(returning(tenant("zenith's data")))
	acme.Mount("", shared)
	zenith.Mount("", shared)
	check(t, acme.Start(t.Context()))
	if zenith.Start(t.Context()) == nil { // an error is what the docs promise
		equal(t, say(t, direct.connect(t, zenith), "whose", `{}`), "zenith's data")
	}
}

func TestShutdownOfARemovedServerWaitsForItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, release := new(logbook), make(chan struct{})
		s, child := newServer(t), named(t, "Child")
		child.Lifespan(func() (pool, func(error) error, error) { return opening[pool](log, "pool", nil) })
		child.Tool(func(server.Dep[pool]) { <-release; fmt.Fprint(log, "use pool; ") }, server.Name("slow"))
		s.Mount("c", child)
		c := direct.connect(t, s)
		var all sync.WaitGroup
		all.Go(func() { say(t, c, "c_slow", `{}`) })
		synctest.Wait()
		s.RemoveMount("c")
		all.Go(func() { _ = child.Shutdown(context.Background()) })
		synctest.Wait()
		close(release)
		all.Wait()
		equal(t, log.String(), "open pool; use pool; commit pool; ")
	})
}

func TestAServerWithTasksCanBeMountedTwice(t *testing.T) {
	s, child := newServer(t), named(t, "Child")
	child.Tool(returning("ran"), server.Name("run"), tasks.Optional())
	s.Mount("a", child)
	check(t, s.AddMount("b", child))
}

func TestMethodsOfTwoServersFromOneFactoryClash(t *testing.T) {
	team := func(name string) *server.Server {
		s := named(t, name)
		s.Method("acme/export", func() string { return name + "'s data" })
		return s
	}
	s := newServer(t)
	s.Mount("a", team("A"))
	if s.AddMount("b", team("B")) == nil {
		t.Error("B's acme/export is hidden for good by A's, and nothing says so")
	}
}

func TestAForgottenDepOfTheParentIsRefused(t *testing.T) {
	s, child := newServer(t), named(t, "Child")
	s.Provide(returning(tenant("the verified one")))
	child.Tool(func(of tenant) string { return "data of " + string(of) }, server.Name("export"), server.Params("of"))
	s.Mount("c", child)
	if s.Start(t.Context()) == nil {
		t.Errorf("it started, and the model chooses: %s", say(t, direct.connect(t, s), "c_export", `{"of":"another"}`))
	}
}

func TestAFailedAddMountKeepsTheOrderOfShutdown(t *testing.T) {
	log := new(logbook)
	s, other, child := newServer(t), named(t, "Other"), named(t, "Child")
	s.Lifespan(func() (pool, func(error) error, error) { return opening[pool](log, "pool", nil) })
	child.Lifespan(func(server.Dep[pool]) (cache, func(error) error, error) { return opening[cache](log, "cache", nil) })
	s.Mount("c", child)
	check(t, errors.Join(s.Start(t.Context()), other.Start(t.Context())))
	mentions(t, other.AddMount("c", child), "takes Deps from another server")
	check(t, s.Shutdown(t.Context()))
	equal(t, log.String(), "open pool; open cache; commit cache; commit pool; ")
}

func TestAFailedStartIsTheOutcomeOfMountedLifespans(t *testing.T) {
	log := new(logbook)
	s, good, bad := newServer(t), named(t, "Good"), named(t, "Bad")
	s.Lifespan(func() (pool, func(error) error, error) { return opening[pool](log, "pool", nil) })
	good.Lifespan(func() (cache, func(error) error, error) { return opening[cache](log, "cache", nil) })
	bad.Lifespan(func() (tenant, error) { return "", errors.New("down") })
	s.Mount("good", good)
	s.Mount("bad", bad)
	mentions(t, s.Start(t.Context()), "down")
	equal(t, log.String(), "open pool; open cache; undo cache; undo pool; ")
}

func TestAddMountFromAMountedServersLifespan(t *testing.T) {
	s, loader, plugin := server.New("Parent"), server.New("Loader"), server.New("Plugin")
	added := make(chan error, 1)
	loader.Lifespan(func() (cache, error) {
		go func() { added <- s.AddMount("plugin", plugin) }()
		select {
		case err := <-added:
			return "", err
		case <-time.After(3 * time.Second): // called directly, it would never return
			return "", errors.New("AddMount is deadlocked")
		}
	})
	s.Mount("loader", loader)
	t.Cleanup(func() { _ = s.Shutdown(t.Context()) })
	check(t, s.Start(t.Context()))
}

type watchedCatalog struct {
	*plainCatalog
	watch func(context.Context)
}

func (c watchedCatalog) Watch(ctx context.Context, _ *subscriptions.Hub) { c.watch(ctx) }

func TestRemoveMountFromBackgroundWorkDuringShutdown(t *testing.T) {
	s := newServer(t)
	s.Mount("plugins", watchedCatalog{catalogOf(), func(ctx context.Context) {
		at, _ := server.MountOf(ctx)
		at.Go(func() {
			<-at.Life.Done()
			time.Sleep(100 * time.Millisecond)
			removed := make(chan bool, 1)
			go func() { removed <- at.Server.RemoveMount("plugin") }()
			select {
			case <-removed:
			case <-time.After(3 * time.Second): // called directly, it would never return
				t.Error("RemoveMount and Shutdown wait for each other")
			}
		})
	}})
	check(t, s.Start(t.Context()))
	check(t, s.Shutdown(t.Context()))
}

type pairedBus struct{ in, out chan subscriptions.Event }

func (b pairedBus) Publish(e subscriptions.Event) { b.out <- e }

func (b pairedBus) Run(ctx context.Context, deliver func(subscriptions.Event)) {
	for {
		select {
		case e := <-b.in:
			deliver(e)
		case <-ctx.Done():
			return
		}
	}
}

func TestAMountedServerHearsItsReplicas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		there, back := make(chan subscriptions.Event, 16), make(chan subscriptions.Event, 16)
		replica := func(bus pairedBus) (s, child *server.Server) {
			s, child = newServer(t, server.WithBus(bus)), named(t, "Child")
			s.Mount("c", child)
			check(t, s.Start(t.Context()))
			return s, child
		}
		_, first := replica(pairedBus{back, there})
		parent, second := replica(pairedBus{there, back})
		event := subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: "db://row"}
		outside, inside := parent.Subscribe(event), second.Subscribe(event)
		first.Publish(event)
		synctest.Wait()
		equal(t, fmt.Sprint(len(outside.Take(nil)), len(inside.Take(nil))), "1 1")
	})
}

func TestOnSubscribeThroughMounts(t *testing.T) {
	watching := func(count *atomic.Int32) server.Option {
		return server.OnSubscribe(func(*server.Context, *server.Subscription) { count.Add(1) })
	}
	feed := func(t *testing.T, count *atomic.Int32) *server.Server {
		child := named(t, "Feed")
		child.Resource("feed://news", returning("news"), watching(count))
		return child
	}
	listen := func(t *testing.T, s *server.Server) {
		_, err := direct.connect(t, s).Listen(t.Context(), protocol.Filter{URIs: []string{"feed://news"}})
		check(t, err)
		synctest.Wait()
	}
	t.Run("a replacement is told of subscribers", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var old, next atomic.Int32
			s := newServer(t)
			s.Mount("f", feed(t, &old))
			listen(t, s)
			check(t, s.AddMount("f", feed(t, &next)))
			synctest.Wait()
			equal(t, fmt.Sprint(old.Load(), next.Load()), "1 1")
		})
	})
	t.Run("the mount's goes around the entry's", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var own, mounts atomic.Int32
			s := newServer(t)
			s.Mount("f", feed(t, &own), watching(&mounts))
			listen(t, s)
			equal(t, fmt.Sprint(mounts.Load(), own.Load()), "1 1")
		})
	})
}

// together runs two funcs at once, and reports whether both succeeded.
func together(a, b func() error) bool {
	var ready atomic.Int32
	var errs [2]error
	var all sync.WaitGroup
	for i, f := range []func() error{a, b} {
		all.Go(func() {
			ready.Add(1)
			for spins := 0; ready.Load() < 2 && spins < 100_000; spins++ {
			}
			errs[i] = f()
		})
	}
	all.Wait()
	return errs[0] == nil && errs[1] == nil
}

func TestConcurrentRegistrationsStillClash(t *testing.T) {
	for i := range 300 {
		s := server.New("Test")
		add := func(variable string) func() error {
			return func() error {
				return s.AddResource("db://{"+variable+"}", func(string) string { return "" }, server.Params(variable))
			}
		}
		if together(add("id"), add("key")) {
			t.Fatalf("try %d: db://{id} and db://{key} were both accepted", i)
		}
	}
}

func TestConcurrentMountsFormNoCycle(t *testing.T) {
	for i := range 300 {
		a, b := server.New("A"), server.New("B")
		if together(func() error { return a.AddMount("b", b) }, func() error { return b.AddMount("a", a) }) {
			t.Fatalf("try %d: A is in B and B in A; the next look-up overflows the stack", i)
		}
	}
}
