// Package paging cuts long results into pages, so that a model reads as much as it needs and a host cuts nothing.
//
//	s := server.New("Helpdesk", paging.Results(20_000))
//
// The first page is the tool's result. It is valid under the tool's output schema, and says in
// its text and in the member _more how much is left. The tool read_more returns each next page.
package paging

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/lru"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/apps"
	"github.com/mcpfunc/mcpfunc/server/internal/handle"
)

const (
	minLimit  = 1000
	noteBytes = 400 // of each page, for saying what is left
	keepFor   = time.Hour
	keptBytes = 256 << 20
)

// Results cuts a tool's result whose text or structured content has more than limit bytes, at an element or a line.
// It adds the tool read_more. The rest is kept for an hour, in the server's Store. limit is at least 1,000.
func Results(limit int) server.Setting {
	return server.WithSetup(func(s *server.Server) error {
		if limit < minLimit {
			return fmt.Errorf("paging.Results needs a limit of %d bytes or more, not %d", minLimit, limit)
		}
		p := &pager{limit: limit, kept: handle.NewTable(s, "pages/v1", keepFor, min(keptBytes, s.Limits().MemoryBytes/4))}
		s.Tool(p.readMore, server.Name(toolName), server.Description(toolDescription), server.ReadOnly(), server.OpenWorld(false), server.Builtin())
		s.Present(server.Presenter{List: list, Call: p.call, Cuts: true})
		return nil
	})
}

type pager struct {
	limit int
	kept  *handle.Table

	mu      sync.Mutex
	schemas lru.Map[string, compiled]
}

type compiled struct {
	text     string
	document schema.Document
}

func list(tool *protocol.Tool) bool {
	if apps.ForModel(tool.Meta) {
		tool.OutputSchema = withMore(tool.OutputSchema)
	}
	return true
}

func (p *pager) call(ctx *server.Context, next server.Handler) (protocol.Result, error) {
	result, err := next(ctx)
	if err != nil {
		return result, err
	}
	whole := p.tooLong(result)
	if whole == nil || string(rawjson.Lookup(ctx.Request().Peer().Meta, protocol.MetaWhole)) == "true" {
		return result, nil
	}
	var outputSchema []byte
	if entry, ok := server.EntryOf(ctx); ok {
		if entry.Builtin && entry.Name == toolName || apps.HasView(entry.Meta) && apps.Supported(ctx) || !apps.ForModel(entry.Meta) {
			return result, nil // a view needs all of it
		}
		outputSchema = entry.Tool().OutputSchema
	}
	pages, problem := p.cut(whole, outputSchema)
	if len(pages) == 1 && problem == nil {
		return pages[0].result(whole, ""), nil
	}
	fields, err := fieldsOf(pages)
	if err != nil {
		return result, nil // which fails as it would without paging
	}
	id, size := handle.New(), sizeOf(whole)
	switch err := p.kept.Put(ctx, id, fields); {
	case errors.Is(err, handle.ErrTooLarge):
		return failure("The tool ran, but its result has %d bytes, which is too much to keep for reading in pages. If it is safe to repeat, ask for less.", size), nil
	case err != nil:
		return result, nil // the store is down, and nothing may be lost
	case problem != nil:
		return failure("The tool ran, but its result has %d bytes, and cannot be cut into valid pages of %d: %v. To read it as plain text, call %s with the handle %s.",
			size, p.limit, problem, toolName, handleOf(id, 0)), nil
	}
	return pages[0].result(whole, handleOf(id, 1)), nil
}

// tooLong returns a result that is over the limit, or nil. It decodes no other.
func (p *pager) tooLong(result protocol.Result) *protocol.CallToolResult {
	whole, _ := result.(*protocol.CallToolResult)
	if raw, ok := result.(*protocol.RawResult); ok && raw != nil && len(raw.Members()) > p.limit {
		if whole = (&protocol.CallToolResult{Meta: raw.Meta}); raw.Decode(whole) != nil {
			return nil
		}
	}
	if whole == nil || sizeOf(whole) <= p.limit {
		return nil
	}
	return whole
}

// sizeOf returns what a model reads of a result. A host shows it the text or the structured content.
func sizeOf(r *protocol.CallToolResult) int {
	return max(textSize(r.Content), len(r.StructuredContent))
}

// cut returns a result's pages, one at least. If there is a problem, they have its structured content as plain text.
func (p *pager) cut(whole *protocol.CallToolResult, outputSchema []byte) (pages []page, problem error) {
	room := p.limit - noteBytes
	dataRoom, textRoom, blocks, copied := room, room, asSent(whole.Content), false
	if structured := bytes.TrimSpace(whole.StructuredContent); len(structured) > 0 && string(structured) != "null" {
		blocks = withoutCopyOf(structured, blocks)
		// Pages beyond the end of the text show their data as text, so if there will be such pages, all must.
		if copied = len(blocks) < len(whole.Content) || textSize(blocks) < len(structured); copied {
			textRoom = min(textSize(blocks), room/2)
			dataRoom -= textRoom
		}
		if whole.IsError {
			outputSchema = nil
		}
		if pages, problem = cutData(structured, dataRoom, p.validator(outputSchema)); problem != nil {
			blocks, textRoom = append(asSent(protocol.Blocks{protocol.TextContent{Text: string(structured)}}), blocks...), room
		}
	}
	parts := cutBlocks(blocks, textRoom)
	for len(pages) < max(1, len(parts)) {
		pages = append(pages, page{})
	}
	for i, part := range parts {
		pages[i].blocks = part
	}
	pages[0].copied = copied
	describeRest(pages)
	return pages, problem
}

func failure(format string, args ...any) *protocol.CallToolResult {
	return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: fmt.Sprintf(format, args...)}}, IsError: true}
}
