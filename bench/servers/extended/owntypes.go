package main

import (
	"slices"

	"google.golang.org/protobuf/types/known/apipb"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/launch"
	"github.com/mcpfunc/mcpfunc/bench/servers/internal/ours"
	"github.com/mcpfunc/mcpfunc/bench/workload"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/protobuf"
)

type change interface{ isChange() }

type move struct {
	Title string `json:"title"`
	Shelf string `json:"shelf"`
}

type discard struct {
	Title  string `json:"title"`
	Copies int    `json:"copies"`
}

func (move) isChange()    {}
func (discard) isChange() {}

func ownTypes(launch.Config) *server.Server {
	return ours.New(func(s *server.Server) {
		ours.AddTool(s, workload.UndoTool, workload.Undo[change])
		ours.AddTool(s, workload.SecureTool, workload.Secure)
		ours.AddTool(s, workload.ReorderTool, reorder)
	}, server.WithUnion[change]("kind", move{}, discard{}), server.WithType(workload.Link.Text, workload.ParseLink), protobuf.Messages())
}

func reorder(api *apipb.Api) *apipb.Api {
	slices.Reverse(api.Methods)
	return api
}
