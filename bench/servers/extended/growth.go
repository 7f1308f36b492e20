package main

import (
	"context"
	"log"
	"runtime"
	"time"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/launch"
	"github.com/mcpfunc/mcpfunc/bench/servers/internal/ours"
	"github.com/mcpfunc/mcpfunc/bench/workload"
	"github.com/mcpfunc/mcpfunc/server"
)

// costed starts the server that create returns, and has it report what both steps cost.
func costed(create func() *server.Server) *server.Server {
	heap, start := liveHeap(), time.Now()
	s := create()
	var cost workload.Registration
	ours.AddTool(s, workload.RegistrationTool, func() workload.Registration { return cost })
	if err := s.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	cost.Nanoseconds = int64(time.Since(start))
	cost.HeapBytes = liveHeap() - heap
	runtime.KeepAlive(create) // or what it holds would count against the server's heap
	return s
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func many(config launch.Config) *server.Server {
	registered := 0
	grow := func(s *server.Server) (string, error) {
		registered++
		return workload.Done, addEntry(s, config.Workload, workload.EntryOf(config.Workload, registered-1))
	}
	register := func(s *server.Server) {
		ours.AddTool(s, workload.GrowTool, grow)
		for range config.Size {
			if _, err := grow(s); err != nil {
				log.Fatal(err)
			}
		}
	}
	return costed(func() *server.Server { return ours.New(register) })
}

func addEntry(s *server.Server, family workload.Name, entry workload.Entry) error {
	name := server.Name(entry.Name)
	switch family {
	case workload.ManyTools:
		return s.AddTool(entry.Answer, name, server.Params("id"))
	case workload.ManyResources:
		return s.AddResource(entry.URI(""), func() string { return entry.Answer("") }, name)
	default:
		return s.AddResource(entry.URI("{id}"), entry.Answer, name, server.Params("id"))
	}
}

func addWatchedApart(s *server.Server) {
	ours.Workloads[workload.Listen](s)
	s.Resource(workload.WatchedPrefix+"{id}", func(string) string { return workload.ReadWatched() }, server.Params("id"))
}
