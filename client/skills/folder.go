package skills

import (
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
)

// A folder is where a skill's files are. It converts between their URIs and their paths.
type folder struct {
	uri      string
	segments []string
}

// segmentsOf splits a URI at its slashes and unescapes the parts, so that spellings of one URI compare equal.
func segmentsOf(uri string) []string {
	segments := strings.Split(uri, "/")
	for i, segment := range segments {
		if text, err := url.PathUnescape(segment); err == nil {
			segments[i] = text
		}
	}
	return segments
}

func sameURI(a, b string) bool { return slices.Equal(segmentsOf(a), segmentsOf(b)) }

// pathOf returns the clean path of a URI in the folder; "." is its own.
func (f folder) pathOf(uri string) (name string, inside bool) {
	segments := segmentsOf(uri)
	if len(segments) < len(f.segments) || !slices.Equal(segments[:len(f.segments)], f.segments) {
		return "", false
	}
	name = path.Clean(strings.Join(segments[len(f.segments):], "/"))
	return name, isInside(name)
}

// isInside reports whether a path stays in a folder, even one on this machine's disk.
func isInside(name string) bool { return fs.ValidPath(name) && filepath.IsLocal(name) }

// escapeDelimiters, with [uritemplate.Normal], escapes only what the path of a URI cannot hold.
var escapeDelimiters = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23", "[", "%5B", "]", "%5D")

// resolve returns the path and URI that a reference means: a relative path, or a URI in the folder.
func (f folder) resolve(reference string) (name, uri string, inside bool) {
	name, isURI := f.pathOf(reference)
	if !isURI {
		name = path.Clean(reference)
	}
	switch {
	case !isInside(name) || !isURI && strings.Contains(reference, "://"):
		return "", "", false
	case name == ".":
		return name, f.uri, true
	}
	if uri = f.uri + "/" + uritemplate.NormalEscapes(escapeDelimiters.Replace(name)); isURI && sameURI(uri, reference) {
		uri = reference // a server may know only its own spelling
	}
	return name, uri, true
}
