package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// listResources merges the fixed resources with those that templates list.
func (s *Server) listResources(ctx *Context, c *call.Call) (protocol.Result, error) {
	listers := s.templates.snapshot().listers
	if len(listers) == 0 {
		return s.list(ctx, c, &s.resources)
	}
	after, err := readCursor(c)
	if err != nil {
		return nil, err
	}
	size, fixed := s.limits.PageSize, s.resources.snapshot()
	visible, _ := visibleOf(ctx, c, fixed.entries[fixed.seek(after):], size+1)
	found := describe(visible, (*entry).asResource)
	for _, e := range listers {
		if found, err = e.appendListed(found, ctx, c, after, size+1); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(found, func(a, b protocol.Resource) int { return strings.Compare(a.URI, b.URI) })
	found = slices.CompactFunc(found, func(a, b protocol.Resource) bool { return a.URI == b.URI })
	page := &protocol.ListResourcesResult{Resources: found, Cache: s.listCache}
	if len(found) > size {
		page.Resources, page.NextCursor = found[:size], cursorAfter(c, found[size-1].URI)
	}
	if c.Personal() || fixed.restricted() || slices.ContainsFunc(listers, (*entry).restricted) {
		page.Scope = protocol.CachePrivate
	}
	return page, nil
}

// appendListed appends up to limit of a template's resources that the caller may read.
func (e *entry) appendListed(found []protocol.Resource, ctx *Context, c *call.Call, after string, limit int) ([]protocol.Resource, error) {
	for resource, err := range e.lister(ctx, after) {
		if err != nil {
			return nil, err
		}
		if resource.URI <= after {
			return nil, e.blame(fmt.Errorf("its Lister gave %q after %q, out of order", resource.URI, after))
		}
		after, resource.Name = resource.URI, cmp.Or(resource.Name, resource.URI)
		if e.restricted() && !e.readableBy(c.Reading(ctx, resource.URI)) {
			continue
		}
		found = append(found, resource)
		if limit--; limit == 0 {
			break
		}
	}
	return found, nil
}
