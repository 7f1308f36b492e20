// Package ours is what the two mcpfunc servers share.
package ours

import (
	"context"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/launch"
	"github.com/mcpfunc/mcpfunc/bench/workload"
	"github.com/mcpfunc/mcpfunc/server"
)

// Workloads are those of the main table.
var Workloads = map[workload.Name]func(*server.Server){
	workload.Small:   func(s *server.Server) { AddTool(s, workload.AddTool, workload.Add) },
	workload.Structs: func(s *server.Server) { AddTool(s, workload.PriceTool, workload.Price) },
	workload.Text:    func(s *server.Server) { AddTool(s, workload.EchoTool, workload.Echo) },
	workload.Tools:   addCatalog,
	workload.Startup: addCatalog,
	workload.Templates: func(s *server.Server) {
		for _, shelf := range workload.Shelves() {
			s.Resource(shelf.Template(), shelf.Read, server.Name(shelf.Name), server.Params("id"))
		}
	},
	workload.Dependencies: func(s *server.Server) {
		s.Provide(workload.CurrentTariff)
		s.Provide(workload.Begin)
		AddTool(s, workload.QuoteTool, quote)
	},
	workload.Question: func(s *server.Server) { AddTool(s, workload.ReserveTool, reserve) },
	workload.Listen: func(s *server.Server) {
		s.Resource(workload.WatchedURI, workload.ReadWatched)
		AddTool(s, workload.TouchTool, touch)
		AddTool(s, workload.CollectTool, workload.Collect)
	},
}

// AddTool registers fn as tool.
func AddTool(s *server.Server, tool workload.Tool, fn any, options ...server.Option) {
	s.Tool(fn, append(options, server.Name(tool.Name), server.Description(tool.Description))...)
}

func addCatalog(s *server.Server) {
	for _, tool := range workload.Catalog() {
		AddTool(s, tool.Tool, tool.Func)
	}
}

func quote(args workload.QuoteArgs, tariff server.Dep[*workload.Tariff], tx server.Dep[*workload.Transaction]) workload.Quotation {
	return workload.Quote(args, tariff.Value, tx.Value)
}

func reserve(ctx *server.Context, args workload.ReserveArgs) (workload.Reservation, error) {
	var collector workload.Collector
	if err := ctx.Elicit(args.Question(), &collector); err != nil {
		return workload.Reservation{}, err
	}
	return workload.Reserve(args, collector), nil
}

func touch(s *server.Server, args workload.TouchArgs) string {
	s.NotifyResourceUpdated(args.URI)
	return workload.Done
}

// New returns a server with default settings, but for those given.
func New(register func(*server.Server), settings ...server.Setting) *server.Server {
	s := server.New(launch.Name, append(settings, server.WithVersion(launch.Version))...)
	register(s)
	return s
}

// Serve serves until the input ends, or until SIGTERM.
func Serve(config launch.Config, s *server.Server) error {
	if config.Addr == "" {
		return s.ServeStdio(context.Background())
	}
	return s.ListenAndServe(context.Background(), config.Addr)
}
