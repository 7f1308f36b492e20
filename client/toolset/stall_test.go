package toolset_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client/toolset"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func wantNamesSoon(t *testing.T, set *toolset.Set, want ...string) {
	t.Helper()
	start := time.Now()
	wantNames(t, set, want...)
	if waited := time.Since(start); waited > time.Second/4 {
		t.Errorf("waited %v for the list", waited)
	}
}

func TestAFaultyServerDelaysOnlyOneList(t *testing.T) {
	for name, spoil := range map[string]func(*fixture){
		"hangs":                  func(f *fixture) { f.on(protocol.MethodListTools, hang) },
		"stays down":             func(f *fixture) { f.down.Store(true); f.crash() },
		"hangs while connecting": func(f *fixture) { f.startDelay.Store(int64(time.Hour)); f.crash() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				bad := newFixture(t, "bad", "x")
				bad.config.Retries = 3
				set := connect(t, toolset.Config{}, bad, newFixture(t, "good", "x"))
				spoil(bad)
				synctest.Wait()
				wantNames(t, set, "good__x")
				for range 20 {
					wantNamesSoon(t, set, "good__x")
					wantError(t, set.Failed()["bad"], `"bad"`)
					time.Sleep(7 * time.Second)
				}

				bad.on("", nil)
				bad.down.Store(false)
				bad.startDelay.Store(0)
				time.Sleep(time.Minute)
				names(t.Context(), t, set)
				time.Sleep(time.Second)
				wantNamesSoon(t, set, "bad__x", "good__x")
			})
		})
	}
}

func TestAServerThatHungAtTheStartDelaysNoList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bad := newFixture(t, "bad", "x")
		bad.config.Retries = 3
		bad.startDelay.Store(int64(time.Hour))
		wantNamesSoon(t, connect(t, toolset.Config{}, bad, newFixture(t, "good", "x")), "good__x")
	})
}

func TestAStalledServerIsAskedOnceAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a", "x")
		set := connect(t, toolset.Config{}, f)
		f.on(protocol.MethodListTools, hang)
		for range 10 {
			wantNames(t, set)
		}
		equal(t, f.listed.Load(), 2)
	})
}

func TestASlowServerComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a", "x")
		set := connect(t, toolset.Config{}, f)
		f.on(protocol.MethodListTools, hang)
		wantNames(t, set)
		f.on(protocol.MethodListTools, func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			time.Sleep(3 * time.Second)
			return next(ctx)
		})
		wantNamesSoon(t, set)
		time.Sleep(3 * time.Second)
		wantNames(t, set, "a__x")
	})
}

func TestAHangIsFoundByCallersWhoLeaveFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := newFixture(t, "stuck", "x")
		set := connect(t, toolset.Config{}, stuck, newFixture(t, "good", "x"))
		stuck.on(protocol.MethodListTools, hang)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := set.Tools(ctx)
		wantIs(t, err, context.DeadlineExceeded)
		time.Sleep(6 * time.Second)
		wantError(t, set.Failed()["stuck"], "ListTimeout")
		wantNamesSoon(t, set, "good__x")
	})
}
