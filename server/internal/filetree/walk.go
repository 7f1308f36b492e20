package filetree

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Walk yields the files in the order of their escaped names, from the first that
// is greater than after. It examines no file and opens no folder before it is
// their turn. It does not follow links to folders, and goes on after an error.
func (t Tree) Walk(after string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) { t.walk(".", "", after, yield) }
}

// A place is where a name sorts if it is a file or, with a slash, if it is a
// folder. Each name has both, so that a folder sorts without being examined.
type place struct {
	key, name string
	stat      func() (fs.FileInfo, error)
}

func (t Tree) walk(dir, prefix, after string, yield func(File, error) bool) bool {
	places, err := t.places(dir, prefix, after)
	if err != nil {
		return errors.Is(plain(err), fs.ErrNotExist) || yield(File{}, err)
	}
	for _, p := range places {
		info, err := p.stat()
		if strings.HasSuffix(p.key, "/") {
			if err == nil && info.IsDir() && !t.walk(p.name, p.key, after, yield) {
				return false
			}
			continue
		}
		var file File
		switch {
		case err != nil:
		case info.Mode().IsRegular():
			file = File{Name: p.name, Target: p.name, Size: info.Size()}
		case info.Mode()&fs.ModeSymlink != 0:
			file, err = t.Find(p.name)
		default:
			continue
		}
		if !errors.Is(plain(err), fs.ErrNotExist) && !yield(file, err) {
			return false
		}
	}
	return true
}

// places returns, in order, the places in a folder that are or may hold something greater than after.
func (t Tree) places(dir, prefix, after string) ([]place, error) {
	elements, err := t.names(dir)
	var places []place
	for _, element := range elements {
		key := prefix + Escape(element)
		if t.hides(element) || !utf8.ValidString(element) || key+"/" < after && !strings.HasPrefix(after, key+"/") {
			continue
		}
		name := path.Join(dir, element)
		stat := sync.OnceValues(func() (fs.FileInfo, error) { return fs.Lstat(t.FS, name) })
		places = append(places, place{key + "/", name, stat})
		if key > after {
			places = append(places, place{key, name, stat})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return strings.Compare(a.key, b.key) })
	return places, err
}

// names reads a folder, by names alone where it can: under an os.Root, ReadDir examines every entry.
func (t Tree) names(dir string) ([]string, error) {
	opened, err := t.FS.Open(dir)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if folder, ok := opened.(interface{ Readdirnames(int) ([]string, error) }); ok {
		return folder.Readdirnames(-1)
	}
	entries, err := fs.ReadDir(t.FS, dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
