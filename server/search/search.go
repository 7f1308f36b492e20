// Package search lists a few of a server's tools, and lets the model find the rest by words.
//
//	s := server.New("Gateway", search.Tools("get_me"))
//
// The model finds tools with find_tools, and calls them through call_read_only_tool or call_tool, so that a host's
// approvals still tell the two kinds apart. That also brings tools that are added at run time to hosts that ignore list_changed.
//
// Such a call is its target's call: middleware, access rules, limits, questions and tasks see only the target.
package search

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/apps"
	"github.com/mcpfunc/mcpfunc/server/search/internal/words"
)

// A Ranker makes the Index of some tools. It is called again when they change.
type Ranker func(ctx context.Context, tools []protocol.Tool) (Index, error)

// An Index yields the positions of the tools that match a query, best first. It runs on many goroutines.
// The tools that a caller may not see are left out afterwards, so it should not stop early.
type Index func(ctx context.Context, query string) (iter.Seq[int], error)

// Tools lists only the pinned tools, and those that only an app may call. It adds find_tools,
// call_tool and call_read_only_tool. A tool that is not listed can still be called by its name.
func Tools(pinned ...string) server.Setting { return ToolsRankedBy(byWords, pinned...) }

// ToolsRankedBy is [Tools] with a ranker of your own, such as one that compares embeddings.
func ToolsRankedBy(ranker Ranker, pinned ...string) server.Setting {
	pinned = slices.Clone(pinned)
	return server.WithSetup(func(s *server.Server) error {
		if ranker == nil {
			return errors.New("search.ToolsRankedBy needs a ranker")
		}
		f := &finder{server: s, ranker: ranker}
		own := server.Options(server.Builtin(), server.VisibleIf(isSearching))
		s.Tool(f.find, server.Name(findName), server.Description(findDescription), server.ReadOnly(), server.OpenWorld(false), own)
		callOptions := server.Options(server.InputSchema(callSchema{}), own)
		s.Tool(refuse, server.Name(callName), server.Description(callDescription), callOptions)
		s.Tool(refuse, server.Name(readName), server.Description(readDescription), callOptions, server.ReadOnly())
		s.Present(server.Presenter{Route: route, List: func(tool *protocol.Tool) bool {
			return slices.Contains(pinned, tool.Name) || !apps.ForModel(tool.Meta)
		}})
		return nil
	})
}

// isSearching is false for a whole list. A gateway asks for one, since its rules would not see the target of call_tool.
func isSearching(ctx *server.Context) bool {
	r := ctx.Request()
	return r.Method() != protocol.MethodListTools || string(rawjson.Lookup(r.Peer().Meta, protocol.MetaWhole)) != "true"
}

func byWords(_ context.Context, tools []protocol.Tool) (Index, error) {
	index := words.NewIndex(tools)
	return func(_ context.Context, query string) (iter.Seq[int], error) { return index.Rank(query), nil }, nil
}
