package main

import (
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/peerschema"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func addWide(s *mcp.Server) {
	addStructured(s, workload.RelabelTool, workload.Infallible(workload.Relabel))
	addStructured(s, workload.RollUpTool, workload.Infallible(workload.RollUp))
	addStructured(s, workload.TotalTool, workload.Infallible(workload.Total))
	addStructured(s, workload.RenewTool, workload.Infallible(workload.Renew))
	addText(s, workload.PayTool, workload.Pay)
	mcp.AddTool(s, describe[workload.CountArgs](workload.CountTool), count)
	mcp.AddTool(s, describe[workload.TitleArgs](workload.BorrowTool), func(_ context.Context, _ *mcp.CallToolRequest, args workload.TitleArgs) (*mcp.CallToolResult, any, error) {
		return nil, nil, errors.New(workload.OnLoan(args))
	})
	s.AddResource(&mcp.Resource{Name: "scan", URI: workload.BlobURI, MIMEType: workload.BlobMIMEType}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Blob: workload.Blob()}}}, nil
	})
	s.AddPrompt(&mcp.Prompt{Name: workload.ReviewPrompt, Arguments: []*mcp.PromptArgument{{Name: "title", Required: true}}}, review)
}

func count(ctx context.Context, req *mcp.CallToolRequest, args workload.CountArgs) (*mcp.CallToolResult, any, error) {
	token := req.Params.GetProgressToken()
	text, err := workload.Count(args, func(progress, total float64) error {
		return req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: progress, Total: total, Message: workload.Counting})
	})
	return textResult(text), nil, err
}

func review(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	text := workload.Review(workload.TitleArgs{Title: req.Params.Arguments["title"]})
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
}

func complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: workload.CompleteTitle(req.Params.Argument.Value)}}, nil
}

func addOwnTypes(s *mcp.Server) {
	addStructured(s, workload.UndoTool, workload.Infallible(workload.Undo[workload.Change]))
	addStructured(s, workload.SecureTool, workload.SecureByHand)
	addStructured(s, workload.ReorderTool, workload.Infallible(workload.Reorder))
}

func addLayered(s *mcp.Server) {
	for range workload.Layers {
		s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				return next(workload.EnterLayer(ctx), method, req)
			}
		})
	}
	tool := describeStructured[workload.AddArgs, workload.Sum](workload.AddTool)
	mcp.AddTool(s, tool, func(ctx context.Context, _ *mcp.CallToolRequest, args workload.AddArgs) (*mcp.CallToolResult, workload.Sum, error) {
		return nil, workload.AddLayers(ctx, args), nil
	})
}

// addPerCaller filters the list before it is encoded. The SDK has no rule of its own for this.
func addPerCaller(s *mcp.Server) {
	addCatalog(s, peerschema.JSON)
	s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				branch := req.GetExtra().Header.Get(workload.BranchHeader)
				list.Tools = slices.DeleteFunc(list.Tools, func(tool *mcp.Tool) bool { return !workload.MaySee(branch, tool.Name) })
			}
			return result, err
		}
	})
}
