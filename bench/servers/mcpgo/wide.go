package main

import (
	"context"
	"encoding/base64"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func addWide(s *server.MCPServer) {
	addStructured(s, workload.RelabelTool, workload.Infallible(workload.Relabel))
	addStructured(s, workload.RollUpTool, workload.Infallible(workload.RollUp))
	addStructured(s, workload.TotalTool, workload.Infallible(workload.Total))
	addStructured(s, workload.RenewTool, workload.Infallible(workload.Renew))
	addText(s, workload.PayTool, workload.Pay)
	s.AddTool(describe(workload.CountTool, reflect.TypeFor[workload.CountArgs]()), mcp.NewTypedToolHandler(count))
	s.AddTool(describe(workload.BorrowTool, reflect.TypeFor[workload.TitleArgs]()), mcp.NewTypedToolHandler(borrow))
	s.AddResource(mcp.NewResource(workload.BlobURI, "scan"), readBlob)
	s.AddPrompt(mcp.NewPrompt(workload.ReviewPrompt, mcp.WithArgument("title", mcp.RequiredArgument())), review)
	server.WithCompletions()(s)
	server.WithPromptCompletionProvider(titles{})(s)
}

// count sleeps while the session's queue is full, since the library would drop the report.
func count(ctx context.Context, req mcp.CallToolRequest, args workload.CountArgs) (*mcp.CallToolResult, error) {
	s := server.ServerFromContext(ctx)
	text, err := workload.Count(args, func(progress, total float64) error {
		report := mcp.NewProgressNotification(req.Params.Meta.ProgressToken, progress, &total, new(workload.Counting))
		for {
			if err := s.SendProgressNotificationToClient(ctx, report); !errors.Is(err, server.ErrNotificationChannelBlocked) {
				return err
			}
			time.Sleep(200 * time.Microsecond)
		}
	})
	return mcp.NewToolResultText(text), err
}

func borrow(_ context.Context, _ mcp.CallToolRequest, args workload.TitleArgs) (*mcp.CallToolResult, error) {
	return mcp.NewToolResultError(workload.OnLoan(args)), nil
}

// readBlob encodes on each read, as the other two do with the bytes that they are given.
func readBlob(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	blob := base64.StdEncoding.EncodeToString(workload.Blob())
	return []mcp.ResourceContents{mcp.BlobResourceContents{URI: workload.BlobURI, MIMEType: workload.BlobMIMEType, Blob: blob}}, nil
}

func review(_ context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	text := workload.Review(workload.TitleArgs{Title: req.Params.Arguments["title"]})
	return &mcp.GetPromptResult{Messages: []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(text))}}, nil
}

type titles struct{}

func (titles) CompletePromptArgument(_ context.Context, _ string, argument mcp.CompleteArgument, _ mcp.CompleteContext) (*mcp.Completion, error) {
	return &mcp.Completion{Values: workload.CompleteTitle(argument.Value)}, nil
}

func addOwnTypes(s *server.MCPServer) {
	addStructured(s, workload.UndoTool, workload.Infallible(workload.Undo[workload.Change]))
	addStructured(s, workload.SecureTool, workload.SecureByHand)
	addStructured(s, workload.ReorderTool, workload.Infallible(workload.Reorder))
}

func addLayered(s *server.MCPServer) {
	for range workload.Layers {
		s.Use(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
			return func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return next(workload.EnterLayer(ctx), req)
			}
		})
	}
	s.AddTool(describeStructured[workload.AddArgs, workload.Sum](workload.AddTool), mcp.NewStructuredToolHandler(add))
}

func add(ctx context.Context, _ mcp.CallToolRequest, args workload.AddArgs) (workload.Sum, error) {
	return workload.AddLayers(ctx, args), nil
}

// addPerCaller filters in a hook, which is given the request's headers as a tool filter is not.
func addPerCaller(s *server.MCPServer) {
	addCatalog(s)
	hooks := new(server.Hooks)
	hooks.AddAfterListTools(func(_ context.Context, _ any, req *mcp.ListToolsRequest, list *mcp.ListToolsResult) {
		branch := req.Header.Get(workload.BranchHeader)
		list.Tools = slices.DeleteFunc(list.Tools, func(tool mcp.Tool) bool { return !workload.MaySee(branch, tool.Name) })
	})
	server.WithHooks(hooks)(s)
}

// addTask serves the tasks of 2025-11-25. The library lacks the extension that replaced them.
func addTask(s *server.MCPServer) {
	server.WithTaskCapabilities(false, false, true)(s)
	tool := describeStructured[workload.AddArgs, workload.Sum](workload.AddTool)
	tool.Execution = &mcp.ToolExecution{TaskSupport: mcp.TaskSupportOptional}
	s.AddTool(tool, mcp.NewStructuredToolHandler(add))
}
