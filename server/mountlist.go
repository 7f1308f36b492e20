package server

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// List implements [Catalog]. The server's middleware sees a nested request for the whole list
// on one page. The entries are those that it leaves in, and there are none if it refuses the caller.
func (s *Server) List(ctx *Context, kind Kind) ([]Entry, uint64, error) {
	if !s.hasMiddleware() || hasPassed(ctx, s) {
		list, err := s.snapshot(ctx, kind)
		if err != nil {
			return nil, 0, err
		}
		return list.entries, list.version, nil
	}
	r := call.From(ctx).Nest(context.WithValue(ctx, passedKey{s}, true), listMethods[kind], "")
	var whole page
	result, err := Wrap(func(ctx *Context) (protocol.Result, error) {
		list, err := s.snapshot(ctx, kind)
		if err != nil {
			return nil, err
		}
		made, err := s.page(ctx, list, "", true)
		if err != nil {
			return nil, err
		}
		whole = *made
		return new(*made.result), nil
	}, s.middleware...).serve(r)
	raw, isRaw := result.(*protocol.RawResult)
	switch {
	case isRefusal(r, err):
		return nil, refusedVersion, nil
	case err != nil:
		return nil, 0, err
	case isRaw && raw != nil && whole.result != nil && sameSlice(raw.Members(), whole.result.Members()):
		return whole.entries, whole.version, nil
	}
	entries, err := relisted(kind, whole.entries, result)
	return entries, 0, err
}

type wholeListsKey struct{}

// ForWholeLists returns a context for [Server.Serve] whose client is the operator's own, and must miss no entry, as for a contract.
func ForWholeLists(ctx context.Context) context.Context {
	return context.WithValue(ctx, wholeListsKey{}, true)
}

// NeedsWholeList reports whether the request came by way of [ForWholeLists].
// A [Catalog] then waits for its entries, and fails with the cause where it would leave some out.
func NeedsWholeList(ctx *Context) bool { return ctx.Value(wholeListsKey{}) != nil }

// refusedVersion is that of the empty list, and of no snapshot or page.
const refusedVersion = math.MaxUint64

// isRefusal reports whether middleware has turned this caller away, and not merely for now.
func isRefusal(r *call.Request, err error) bool {
	refusal, _ := errors.AsType[*call.Refusal](err)
	if !call.IsDeliberate(err) || refusal != nil && refusal.Header.Get("Retry-After") != "" {
		return false
	}
	r.Call.MarkPersonal()
	return true
}

// relisted returns the entries that are in the page which middleware has made of them, as that describes them.
func relisted(kind Kind, entries []Entry, result protocol.Result) (kept []Entry, _ error) {
	var members map[string]json.RawMessage
	var descriptors []json.RawMessage
	if err := decodePage(result, &members); err != nil {
		return nil, err
	}
	_ = rawjson.Unmarshal(members[listMembers[kind]], &descriptors) // then it lists nothing
	for _, descriptor := range descriptors {
		described := new(entrySpec)
		if err := described.parse(kind, descriptor); err != nil {
			return nil, err
		}
		described.join(nil)
		if at, ok := slices.BinarySearchFunc(entries, described.key, func(e Entry, name string) int { return strings.Compare(e.Name, name) }); ok {
			e := new(*entries[at].spec)
			e.outer = described.outer
			_ = e.parse(kind, descriptor)
			kept = append(kept, e.entry())
			for at++; at < len(entries) && entries[at].Name == e.key; at++ {
				kept = append(kept, entries[at])
			}
		}
	}
	return kept, nil
}

func decodePage(result protocol.Result, page any) error {
	encoded, err := call.SafelyEncode(result, jsonrpc.For(protocol.Latest).Result)
	if err != nil {
		return err
	}
	return rawjson.Unmarshal(encoded, page)
}
