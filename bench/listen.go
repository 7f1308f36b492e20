package main

import (
	"context"

	"github.com/mcpfunc/mcpfunc/bench/internal/check"
	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// audience is a server's listen streams, all on one resource, and a
// connection from which to change it.
type audience struct {
	server  *wire.Process
	control wire.Conn
	streams []*wire.Stream
}

func measureListen(ctx context.Context, t *trial) (figures, error) {
	measured := figures{}
	err := t.withServer(ctx, func(server *wire.Process) error {
		control, err := server.Connect()
		if err != nil {
			return err
		}
		a := &audience{server: server, control: control}
		if measured[streamMemory], err = a.memoryPerStream(t.streams); err != nil {
			return err
		}
		used, err := cpuDuring(server, func() error { return a.publish(t.publishes) })
		measured[cpuPerDelivery] = used / float64(t.publishes*len(a.streams))
		return err
	})
	return measured, err
}

// memoryPerStream grows the audience to count and returns the resident bytes
// that each stream after the first adds. The first pays for what is set up
// once. Every stream carries one event beforehand, which is also the warm-up.
func (a *audience) memoryPerStream(count int) (float64, error) {
	one, err := a.idleMemory(1)
	if err != nil {
		return 0, err
	}
	all, err := a.idleMemory(count)
	return float64(all-one) / float64(count-1), err
}

func (a *audience) idleMemory(streams int) (int64, error) {
	if err := a.growTo(streams); err != nil {
		return 0, err
	}
	if err := a.publish(1); err != nil {
		return 0, err
	}
	if err := a.call(workload.CollectTool, noArguments); err != nil {
		return 0, err
	}
	return a.server.Memory()
}

func (a *audience) growTo(count int) error {
	filter := map[string]any{"resourceSubscriptions": []string{workload.WatchedURI}}
	request := wire.NewRequest(wire.Modern, "subscriptions/listen", wire.Params{Notifications: filter})
	isAcknowledgement := check.Repeated(check.Acknowledged(workload.WatchedURI))
	for len(a.streams) < count {
		stream, err := a.server.Listen(request)
		if err != nil {
			return err
		}
		if err := expect(stream, isAcknowledgement); err != nil {
			return err
		}
		a.streams = append(a.streams, stream)
	}
	return nil
}

// publish waits for each change to reach every stream before it makes the
// next, so that no server can merge two.
func (a *audience) publish(changes int) error {
	isUpdate := check.Repeated(check.Updated(workload.WatchedURI))
	for range changes {
		if err := a.call(workload.TouchTool, workload.TouchArgs{URI: workload.WatchedURI}); err != nil {
			return err
		}
		for _, stream := range a.streams {
			if err := expect(stream, isUpdate); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *audience) call(tool workload.Tool, arguments any) error {
	_, err := exchange(a.control, wire.NewRequest(wire.Modern, toolsCall, callOf(tool, arguments)), check.Text(workload.Done))
	return err
}

func expect(stream *wire.Stream, verify check.Message) error {
	event, err := stream.Next()
	if err != nil {
		return err
	}
	return verify(event.Body, event.ID)
}
