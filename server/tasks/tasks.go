// Package tasks lets a slow tool outlive its request, with the extension io.modelcontextprotocol/tasks.
//
//	s.Tool(Export, tasks.Optional())
//
// The func stays as it is. A client that has the extension gets a task at once,
// and polls it. Progress becomes the task's status message, a question makes it
// input_required, and cancelling the task ends the Context. Any other client
// gets the ordinary call.
//
// A task belongs to the caller who started it. It is kept in the server's
// Store, so with replicas any of them answers for it, and its result outlives
// the process. A task whose process died is failed, and is never run again.
package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// Optional runs a tool as a task for clients that have the extension, and as an ordinary call for the rest.
// The task starts where this option stands among those of server.Use. All middleware sees its outcome.
func Optional() server.Option { return option(false) }

// Required is [Optional], but refuses a client that lacks the extension.
func Required() server.Option { return option(true) }

func option(required bool) server.Option {
	return server.Setup(func(s *server.Server, method string) (server.Option, error) {
		if method != protocol.MethodCallTool {
			return nil, errors.New("only a tool can be a task; remove the option")
		}
		Enable(s)
		return server.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			if required && !ctx.Request().Nested() {
				if lack := checkSupport(ctx); lack != nil {
					return nil, lack
				}
			}
			return Start(ctx, next)
		}), nil
	})
}

// Enable adds the extension to a server, and to those that it is mounted in. The options do that themselves.
func Enable(s *server.Server) { managerOf(s) }

// Start is the middleware of [Optional], for a call that finds only on its way that it should be a task. The server needs [Enable].
// The task belongs to the server that the caller has reached, and has its limits.
func Start(ctx *server.Context, next server.Next) (protocol.Result, error) {
	if ctx.Request().Nested() || checkSupport(ctx) != nil {
		return next(ctx)
	}
	return managerOf(server.Serving(ctx)).start(ctx, next)
}

func checkSupport(ctx *server.Context) error {
	request := ctx.Request()
	if request.ClientExtension(protocol.ExtensionTasks) != nil && request.Revision().HasMethod(protocol.MethodGetTask) {
		return nil
	}
	failure := protocol.Errorf(protocol.CodeMissingCapability, "This runs only as a task, and the client lacks the extension %s.", protocol.ExtensionTasks)
	failure.Data = fmt.Appendf(nil, `{"requiredCapabilities":{"extensions":{%q:{}}}}`, protocol.ExtensionTasks)
	return failure
}

// Limits bound the tasks of one process. One verified caller may have a tenth
// of each count and size. Each field's comment ends with its default.
type Limits struct {
	Running   int           // at once; 1,000
	Kept      int           // running, or ended and not yet expired; 100,000
	KeptBytes int           // of their results together; 256 MiB, or a quarter of the server's MemoryBytes if that is less
	RunFor    time.Duration // until a task is stopped and fails; 24 hours
	KeepFor   time.Duration // after it has ended; 1 hour
}

// SetLimits changes the limits that are positive in limits, for the tasks that start afterwards.
func SetLimits(s *server.Server, limits Limits) {
	m := managerOf(s)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limits = Limits{
		Running:   cmp.Or(max(limits.Running, 0), m.limits.Running),
		Kept:      cmp.Or(max(limits.Kept, 0), m.limits.Kept),
		KeptBytes: cmp.Or(max(limits.KeptBytes, 0), m.limits.KeptBytes),
		RunFor:    cmp.Or(max(limits.RunFor, 0), m.limits.RunFor),
		KeepFor:   cmp.Or(max(limits.KeepFor, 0), m.limits.KeepFor),
	}
}

var defaultLimits = Limits{Running: 1000, Kept: 100_000, KeptBytes: 256 << 20, RunFor: 24 * time.Hour, KeepFor: time.Hour}

// A manager serves the tasks of one server.
type manager struct {
	server  *server.Server
	noise   rate.Sometimes
	began   time.Time
	running sync.Map // of id to *run, for the tasks in this process

	mu      sync.Mutex
	limits  Limits
	total   usage
	byOwner map[string]usage
}

type managerKey struct{}

// managerOf adds the extension to a server on first use.
func managerOf(s *server.Server) *manager {
	return server.Once(s, managerKey{}, func() *manager {
		m := &manager{server: s, began: time.Now(), noise: rate.Sometimes{Interval: 5 * time.Second}, limits: defaultLimits, byOwner: map[string]usage{}}
		m.limits.KeptBytes = min(m.limits.KeptBytes, s.Limits().MemoryBytes/4)
		s.OnMount(context.Background(), func(_ context.Context, parent *server.Server) { Enable(parent) })
		declared := server.Options(server.Guard(checkSupport), server.Builtin())
		s.Extension(protocol.ExtensionTasks, nil)
		s.Method(protocol.MethodGetTask, m.get, declared)
		s.Method(protocol.MethodUpdateTask, m.update, declared)
		s.Method(protocol.MethodCancelTask, m.cancel, declared)
		s.Topic("taskIds", protocol.NotificationTask, func(ctx *server.Context, id string) (any, error) {
			if err := checkSupport(ctx); err != nil {
				return nil, err
			}
			return m.describe(ctx, id)
		})
		return m
	})
}
