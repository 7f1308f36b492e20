package main

import (
	"github.com/mcpfunc/mcpfunc/bench/servers/internal/ours"
	"github.com/mcpfunc/mcpfunc/bench/workload"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

func addWide(s *server.Server) {
	ours.AddTool(s, workload.RelabelTool, workload.Relabel)
	ours.AddTool(s, workload.RollUpTool, workload.RollUp)
	ours.AddTool(s, workload.TotalTool, workload.Total)
	ours.AddTool(s, workload.RenewTool, workload.Renew)
	ours.AddTool(s, workload.PayTool, workload.Pay, server.InputSchema(handwritten.MustCompile(workload.PaymentSchema)))
	ours.AddTool(s, workload.CountTool, count)
	ours.AddTool(s, workload.BorrowTool, func(args workload.TitleArgs) error { return server.Errorf("%s", workload.OnLoan(args)) })
	s.Resource(workload.BlobURI, workload.Blob, server.Name("scan"), server.MIMEType(workload.BlobMIMEType))
	s.Prompt(workload.Review, server.Name(workload.ReviewPrompt), server.Complete("title", workload.CompleteTitle))
}

func count(ctx *server.Context, args workload.CountArgs) (string, error) {
	return workload.Count(args, func(progress, total float64) error {
		ctx.ReportProgress(progress, total, workload.Counting)
		return nil
	})
}

func addLayered(s *server.Server) {
	for range workload.Layers {
		s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			return next(workload.EnterLayer(ctx))
		})
	}
	ours.AddTool(s, workload.AddTool, workload.AddLayers)
}

func addPerCaller(s *server.Server) {
	for _, tool := range workload.Catalog() {
		ours.AddTool(s, tool.Tool, tool.Func, server.VisibleIf(func(ctx *server.Context) bool {
			return workload.MaySee(ctx.Header().Get(workload.BranchHeader), tool.Name)
		}))
	}
}

func addTask(s *server.Server) { ours.AddTool(s, workload.AddTool, workload.Add, tasks.Optional()) }

func addDocument(s *server.Server) {
	text := workload.Prose(workload.DocumentSize)
	ours.AddTool(s, workload.DocumentTool, func() string { return text })
}
