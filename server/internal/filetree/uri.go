package filetree

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

var asPath = strings.NewReplacer("+", "%20", "%2F", "/")

// Escape spells a name for a URI. It leaves only slashes and what no parser of URIs would change.
func Escape(name string) string { return asPath.Replace(url.QueryEscape(name)) }

// ReadAlias answers a read of another name for uri by reading uri itself, so
// that no spelling and no link gets round a rule about it.
func ReadAlias(ctx *server.Context, uri string) ([]protocol.ResourceContents, error) {
	contents, err := ctx.ReadResource(uri)
	if errors.Is(err, server.ErrNotFound) {
		return nil, server.ErrNotFound // err names uri, which may be a secret
	}
	contents = slices.Clone(contents)
	for i := range contents {
		contents[i].URI = ctx.Request().Name()
	}
	return contents, err
}
