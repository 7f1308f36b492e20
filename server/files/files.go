// Package files serves a file system as resources.
//
//	err := files.Add(s, "docs:///", files.Dir("manual"))
//
// The file manual/guide/intro.md is now listed and read as docs:///guide/intro.md,
// with its size and MIME type, as text or as a blob. Files are looked up for each
// request, so one that is added later is served too. Any fs.FS will do, such as an
// embed.FS or a zip.Reader.
//
// # What is served
//
// Regular files are, and relative links to them. Dotfiles, whatever is in a folder
// whose name starts with a dot, links that lead to either or out of the file
// system, pipes and devices are not: each looks exactly like a file that is not
// there. [Config] shows dotfiles and changes the size limit.
//
// # Access
//
// The options are those of any resource. A server.VisibleIf or server.Guard rule
// is asked about each file, in lists as in reads, and finds its name in
// Request().Variable("path").
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"regexp"
	"strings"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/internal/filetree"
)

// defaultMaxBytes leaves room for base64 in a message of 16 MiB.
const defaultMaxBytes = 8 << 20

// Add serves the files of fsys under a prefix that ends in a slash, such as
// "docs:///" or "file:///srv/docs/". It adds the resource template prefix + "{+path}"
// with the given options, and like Server.AddResource it replaces a namesake.
func Add(s *server.Server, prefix string, fsys fs.FS, options ...server.Option) error {
	return Config{}.Add(s, prefix, fsys, options...)
}

// URI returns the URI of the file with a slash-separated name, for a link, a rule or a notification.
func URI(prefix, name string) string { return prefix + filetree.Escape(name) }

// A Config changes the defaults of [Add].
type Config struct {
	MaxBytes int64 // the largest file that can be read; 0 means 8 MiB
	Dotfiles bool  // serve names that start with a dot, .env and .git among them
}

var validPrefix = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:[^{}?#\s]*/$`)

// Add is the package's [Add] with the settings in c.
func (c Config) Add(s *server.Server, prefix string, fsys fs.FS, options ...server.Option) error {
	switch {
	case !validPrefix.MatchString(prefix):
		return fmt.Errorf(`files: a prefix is a URI that ends in a slash, such as "docs:///", and %q is not`, prefix)
	case c.MaxBytes < 0:
		return fmt.Errorf("files: MaxBytes is %d; give a size, or 0 for the default", c.MaxBytes)
	}
	if info, err := fs.Stat(fsys, "."); err != nil {
		return fmt.Errorf("files: the folder for %s: %w", prefix, err)
	} else if !info.IsDir() {
		return fmt.Errorf("files: the root for %s is not a folder", prefix)
	}
	f := folder{prefix, filetree.Tree{FS: fsys, Dotfiles: c.Dotfiles}, cmp.Or(c.MaxBytes, defaultMaxBytes)}
	return s.AddResource(prefix+"{+path}", f.read,
		server.Name(prefix), server.Description("A file, by its path."), server.Options(options...),
		server.Params("path"), server.Listing(f.list),
		server.AllowUnsafePaths(), // the tree refuses them, as files that are not there
	)
}

type folder struct {
	prefix   string
	tree     filetree.Tree
	maxBytes int64
}

func (f folder) read(ctx *server.Context, name string) ([]protocol.ResourceContents, error) {
	if uri := URI(f.prefix, name); uri != ctx.Request().Name() {
		return filetree.ReadAlias(ctx, uri)
	}
	file, err := f.tree.Find(name)
	if err != nil {
		return nil, f.explain(err)
	}
	if file.Target != name {
		return filetree.ReadAlias(ctx, URI(f.prefix, file.Target))
	}
	data, err := f.tree.Read(file, f.maxBytes)
	if err != nil {
		return nil, f.explain(err)
	}
	return []protocol.ResourceContents{filetree.Contents(name, data)}, nil
}

func (f folder) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return server.ErrNotFound
	case errors.Is(err, filetree.ErrTooLarge):
		return server.Errorf("The file is larger than the limit of %d bytes.", f.maxBytes)
	}
	return err
}

func (f folder) list(ctx *server.Context, after string) iter.Seq2[protocol.Resource, error] {
	return func(yield func(protocol.Resource, error) bool) {
		rest, within := strings.CutPrefix(after, f.prefix)
		if !within {
			if after > f.prefix {
				return
			}
			rest = ""
		}
		for file, err := range f.tree.Walk(rest) {
			if errors.Is(err, fs.ErrPermission) {
				continue // a folder such as lost+found must not fail the whole list
			}
			if file.Target != file.Name && ctx.CheckResource(URI(f.prefix, file.Target)) != nil {
				continue
			}
			resource := protocol.Resource{URI: URI(f.prefix, file.Name), Name: file.Name, MIMEType: filetree.TypeOf(file.Target), Size: file.Size}
			if err = cmp.Or(err, ctx.Err()); !yield(resource, err) || err != nil {
				return
			}
		}
	}
}
