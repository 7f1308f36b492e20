package main

import (
	"context"
	"time"

	"github.com/mcpfunc/mcpfunc/server"
)

func addNotifyingTools(s *server.Server) {
	s.Tool(testToolWithLogging)
	s.Tool(testToolWithLogging, server.Name("test_logging_tool"))
	s.Tool(testToolWithProgress)
	s.Tool(testReconnection)
	s.Tool(testTriggerToolChange)
	s.Tool(testTriggerPromptChange)
}

// testToolWithLogging logs three messages to the client as it works.
func testToolWithLogging(ctx *server.Context) string {
	for _, message := range []string{"Tool execution started", "Tool processing data", "Tool execution completed"} {
		ctx.ClientLog().Info(message)
		work(ctx)
	}
	return "Logged three messages."
}

// testToolWithProgress reports its start, its middle and its end.
func testToolWithProgress(ctx *server.Context) string {
	for _, percent := range []float64{0, 50, 100} {
		ctx.ReportProgress(percent, 100, "")
		work(ctx)
	}
	return "Reported progress three times."
}

// testReconnection hangs up, so that the client must resume the stream for its answer.
func testReconnection(ctx *server.Context) string {
	ctx.Session().CloseStream()
	work(ctx)
	return "Finished."
}

// testTriggerToolChange announces that the tools have changed.
func testTriggerToolChange(ctx *server.Context) { ctx.NotifyToolsChanged() }

// testTriggerPromptChange announces that the prompts have changed.
func testTriggerPromptChange(ctx *server.Context) { ctx.NotifyPromptsChanged() }

// work stands in for one step of a slow job.
func work(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(50 * time.Millisecond):
	}
}
