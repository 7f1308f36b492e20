package client

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"

	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	maxPages      = 10_000
	maxListFactor = 16 // all the pages of a list may be this many times the message limit
)

// Tools yields the server's tools, fetching pages as it goes. An error is the
// last thing yielded; a cursor that comes round again is one. On modern HTTP a
// tool with an invalid x-mcp-header is left out, with a warning in the log.
func (c *Client) Tools(ctx context.Context, opts ...CallOption) iter.Seq2[protocol.Tool, error] {
	return list(ctx, c, protocol.MethodListTools, opts, func(p *page) []protocol.Tool {
		return c.session.Load().era.admit(c, p.Tools)
	})
}

// Prompts yields the server's prompts, as [Client.Tools] does its tools.
func (c *Client) Prompts(ctx context.Context, opts ...CallOption) iter.Seq2[protocol.Prompt, error] {
	return list(ctx, c, protocol.MethodListPrompts, opts, func(p *page) []protocol.Prompt { return p.Prompts })
}

// Resources yields the server's resources, as [Client.Tools] does its tools.
func (c *Client) Resources(ctx context.Context, opts ...CallOption) iter.Seq2[protocol.Resource, error] {
	return list(ctx, c, protocol.MethodListResources, opts, func(p *page) []protocol.Resource { return p.Resources })
}

// ResourceTemplates yields the server's resource templates, as [Client.Tools] does its tools.
func (c *Client) ResourceTemplates(ctx context.Context, opts ...CallOption) iter.Seq2[protocol.ResourceTemplate, error] {
	return list(ctx, c, protocol.MethodListResourceTemplates, opts, func(p *page) []protocol.ResourceTemplate { return p.Templates })
}

// Collect gathers a whole list, such as [Client.Tools], or returns its error.
func Collect[T any](entries iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for entry, err := range entries {
		if err != nil {
			return nil, err
		}
		all = append(all, entry)
	}
	return all, nil
}

// A page is a page of any list. Unlike protocol's own, it tells an empty cursor from none.
type page struct {
	Tools     []protocol.Tool             `json:"tools"`
	Prompts   []protocol.Prompt           `json:"prompts"`
	Resources []protocol.Resource         `json:"resources"`
	Templates []protocol.ResourceTemplate `json:"resourceTemplates"`
	Next      *string                     `json:"nextCursor"`
}

func list[T any](ctx context.Context, c *Client, method string, opts []CallOption, entries func(*page) []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for p, err := range c.pages(ctx, method, opts) {
			if err != nil {
				yield(*new(T), c.fail(method, "", err))
				return
			}
			for _, entry := range entries(p) {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}

func (c *Client) pages(ctx context.Context, method string, opts []CallOption) iter.Seq2[*page, error] {
	return func(yield func(*page, error) bool) {
		var params struct {
			Cursor *string `json:"cursor,omitzero"`
		}
		seen := map[[sha256.Size]byte]bool{}
		for budget := maxListFactor * int64(c.limit); ; {
			p := new(page)
			r := c.newRequest(method, "", p, opts)
			err := r.setParams(&params)
			if err == nil {
				err = c.do(ctx, r)
			}
			if !yield(p, err) || err != nil || !c.session.Load().era.isCursor(p.Next) {
				return
			}
			cursor := sha256.Sum256([]byte(*p.Next))
			if budget -= int64(r.resultSize); seen[cursor] {
				err = fmt.Errorf("the server repeated the cursor %.80q", *p.Next)
			} else if budget < 0 || len(seen)+1 >= maxPages {
				err = fmt.Errorf("the list is over the limit of %d pages or %d bytes", maxPages, maxListFactor*int64(c.limit))
			}
			if err != nil {
				yield(nil, err)
				return
			}
			seen[cursor], params.Cursor = true, p.Next
		}
	}
}
