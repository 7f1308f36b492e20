// Command mcpfunc serves the benchmark workloads on mcpfunc, with default settings.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/launch"
	"github.com/mcpfunc/mcpfunc/bench/workload"
	"github.com/mcpfunc/mcpfunc/server"
)

func main() { launch.Main(workloads, serve) }

var workloads = map[workload.Name]func(*server.Server){
	workload.Small:   func(s *server.Server) { addTool(s, workload.AddTool, workload.Add) },
	workload.Structs: func(s *server.Server) { addTool(s, workload.PriceTool, workload.Price) },
	workload.Text:    func(s *server.Server) { addTool(s, workload.EchoTool, workload.Echo) },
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
		addTool(s, workload.QuoteTool, quote)
	},
	workload.Question: func(s *server.Server) { addTool(s, workload.ReserveTool, reserve) },
	workload.Listen: func(s *server.Server) {
		s.Resource(workload.WatchedURI, workload.ReadWatched)
		addTool(s, workload.TouchTool, touch)
		addTool(s, workload.CollectTool, workload.Collect)
	},
}

func addTool(s *server.Server, tool workload.Tool, fn any) {
	s.Tool(fn, server.Name(tool.Name), server.Description(tool.Description))
}

func addCatalog(s *server.Server) {
	for _, tool := range workload.Catalog() {
		addTool(s, tool.Tool, tool.Func)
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

func serve(config launch.Config, register func(*server.Server)) (err error) {
	if path := os.Getenv(workload.ProfileVariable); path != "" {
		stop, startErr := startProfile(path)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
	}

	s := server.New(launch.Name, server.WithVersion(launch.Version))
	register(s)
	if config.Addr == "" {
		return s.ServeStdio(context.Background())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return s.ListenAndServe(ctx, config.Addr)
}

func startProfile(path string) (stop func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}
