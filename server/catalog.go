package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A Catalog is a source of entries, such as a database of tools. Give one to [Server.Mount].
// Its methods run after the server's middleware, on many goroutines. The server applies the
// entries' access rules, and changes neither the entries nor the slices.
type Catalog interface {
	// List returns the entries of a kind, in any order. While it returns the same version,
	// the server reuses the pages that it has encoded; a version of 0 is never reused.
	List(ctx *Context, kind Kind) (entries []Entry, version uint64, err error)
	// Find returns the entries that a name may mean, best first, and the server picks the first that
	// matches and that the caller may see. For KindResource, name is a URI, and templates count too.
	Find(ctx *Context, kind Kind, name string) ([]Entry, error)
	// Watch arranges for the catalog's changes to be published to hub until ctx ends.
	// It is called once, as the server starts, and must not wait.
	Watch(ctx context.Context, hub *subscriptions.Hub)
}

// A Kind says what an entry is, and so which list it is in.
type Kind uint8

// The kinds of entry.
const (
	KindTool Kind = 1 << iota
	KindPrompt
	KindResource
	KindTemplate
	kindMethod
	kindProvider
)

var kindNames = map[Kind]string{
	KindTool: "tool", KindPrompt: "prompt", KindResource: "resource", KindTemplate: "template", kindMethod: "method", kindProvider: "provider",
}

// String returns a word such as "tool".
func (k Kind) String() string { return kindNames[k] }

// Mount serves the entries of a catalog, after those that the server has. A tool or prompt is named
// PREFIX_NAME, unless prefix is empty; resources keep their URIs. It panics once the server has started.
func (s *Server) Mount(prefix string, catalog Catalog) {
	s.configure("Mount", func() error {
		if catalog == nil || !consistsOf(prefix, "_-") {
			return fmt.Errorf("Mount needs a catalog, and a prefix of ASCII letters, digits, _ and -; the prefix was %q", prefix)
		}
		if prefix != "" {
			catalog = prefixed{catalog, prefix + "_"}
		}
		s.catalogs = append(s.catalogs, catalog)
		return nil
	})
}

// prefixed is a Catalog whose tools and prompts have a prefix.
type prefixed struct {
	Catalog
	prefix string
}

func (p prefixed) List(ctx *Context, kind Kind) ([]Entry, uint64, error) {
	entries, version, err := p.Catalog.List(ctx, kind)
	return p.rename(entries), version, err
}

func (p prefixed) Find(ctx *Context, kind Kind, name string) ([]Entry, error) {
	if kind&(KindTool|KindPrompt) != 0 {
		var ours bool
		if name, ours = strings.CutPrefix(name, p.prefix); !ours {
			return nil, nil
		}
	}
	entries, err := p.Catalog.Find(ctx, kind, name)
	return p.rename(entries), err
}

func (p prefixed) rename(entries []Entry) []Entry {
	entries = slices.Clone(entries)
	for i, e := range entries {
		if e.Kind&(KindTool|KindPrompt) != 0 {
			entries[i].Name = p.prefix + e.Name
		}
	}
	return entries
}

var errNotAnEntry = errors.New("a catalog returned an Entry that server.NewEntry did not make")

// find returns the first of the catalogs' entries for a name that accept takes, or the zero Entry.
func (s *Server) find(ctx *Context, kind Kind, name string, accept func(Entry) bool) (Entry, error) {
	for _, catalog := range s.catalogs {
		entries, err := catalog.Find(ctx, kind, name)
		if err != nil {
			return Entry{}, err
		}
		for _, e := range entries {
			if e.spec == nil {
				return Entry{}, errNotAnEntry
			}
			if (kind == KindResource && e.spec.template != nil || e.Kind == kind && e.Name == name) && accept(e) {
				return e, nil
			}
		}
		if kind == kindMethod { // only the registry has those
			break
		}
	}
	return Entry{}, nil
}
