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
func (s *Server) listResources(ctx *Context) (protocol.Result, error) {
	templates, err := s.snapshot(ctx, KindTemplate)
	if err != nil {
		return nil, err
	}
	if len(templates.listers) == 0 {
		return s.list(ctx, KindResource)
	}
	r, size := call.From(ctx), s.limits.PageSize
	after, err := readCursor(r)
	if err != nil {
		return nil, err
	}
	fixed, err := s.snapshot(ctx, KindResource)
	if err != nil {
		return nil, err
	}
	visible, _ := visibleOf(ctx, fixed.after(after), size+1)
	found, private := describe(visible, asResource), fixed.ruled
	for _, e := range templates.listers {
		if found, err = appendListed(ctx, found, e, after, size+1); err != nil {
			return nil, err
		}
		private = private || e.spec.restricted()
	}
	slices.SortStableFunc(found, func(a, b protocol.Resource) int { return strings.Compare(a.URI, b.URI) })
	found = slices.CompactFunc(found, func(a, b protocol.Resource) bool { return a.URI == b.URI })
	page := &protocol.ListResourcesResult{Resources: found, Cache: s.listCache}
	if len(found) > size {
		page.Resources, page.NextCursor = found[:size], cursorAfter(r, found[size-1].URI)
	}
	if private || r.Call.Personal() > 0 {
		page.Scope = protocol.CachePrivate
	}
	return r.Call.Sender().Encoder.Encode(page)
}

// appendListed appends up to limit of a template's resources that the caller may read.
func appendListed(ctx *Context, found []protocol.Resource, e Entry, after string, limit int) ([]protocol.Resource, error) {
	for resource, err := range e.spec.lister(ctx, after) {
		if err != nil {
			return nil, err
		}
		if resource.URI <= after {
			return nil, fmt.Errorf("the Lister of %s gave %q after %q, out of order", e.Name, resource.URI, after)
		}
		after, resource.Name = resource.URI, cmp.Or(resource.Name, resource.URI)
		if e.spec.restricted() && !e.spec.readableBy(call.From(ctx).Reading(ctx, resource.URI)) {
			continue
		}
		found = append(found, resource)
		if limit--; limit == 0 {
			break
		}
	}
	return found, nil
}
