// Package filetree reads an fs.FS as resources, for packages files and skills:
// which files count, in what order, and under which URIs and types.
package filetree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"
)

// maxLinks bounds the symbolic links on the way to one file, and so ends a loop of them.
const maxLinks = 40

// ErrTooLarge is the error for a file that is over the limit of a read.
var ErrTooLarge = errors.New("file is too large")

// A Tree is the regular files of FS that are neither hidden nor outside it.
// Every other name is reported as fs.ErrNotExist.
type Tree struct {
	FS       fs.FS
	Dotfiles bool // names that start with a dot are not hidden
}

// A File is a regular file of a Tree, or a link to one.
type File struct {
	Name   string
	Target string // Name with its links resolved
	Size   int64
}

// Find returns the file that a name leads to. It opens no file, if FS is an fs.ReadLinkFS.
func (t Tree) Find(name string) (File, error) {
	if !fs.ValidPath(name) {
		return File{}, fs.ErrNotExist
	}
	at, links := ".", 0
	for rest := name; rest != ""; {
		var element string
		element, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, element)
		if !fs.ValidPath(next) || element != "." && element != ".." && t.hides(element) {
			break
		}
		info, err := fs.Lstat(t.FS, next)
		switch {
		case err != nil:
			return File{}, plain(err)
		case t.misspelt(at, element):
			return File{}, fs.ErrNotExist
		case info.IsDir():
			at = next
		case info.Mode().IsRegular() && rest == "":
			return File{Name: name, Target: next, Size: info.Size()}, nil
		case info.Mode()&fs.ModeSymlink != 0 && links < maxLinks:
			target, err := t.readLink(next)
			if err != nil {
				return File{}, err
			}
			rest, links = strings.TrimSuffix(target+"/"+rest, "/"), links+1
		default:
			return File{}, fs.ErrNotExist
		}
	}
	return File{}, fs.ErrNotExist
}

// misspelt reports whether a folder took element for a name that is spelt otherwise. Some
// disks ignore case and the form of accents, and a rule about a name must not be got round so.
func (t Tree) misspelt(dir, element string) bool {
	if !strings.ContainsFunc(element, func(r rune) bool { return r >= utf8.RuneSelf }) {
		// Most names need no search of the folder: they have no case, or this disk minds it.
		other := strings.ToUpper(element)
		if other == element {
			other = strings.ToLower(element)
		}
		if other == element {
			return false
		}
		if _, err := fs.Lstat(t.FS, path.Join(dir, other)); errors.Is(err, fs.ErrNotExist) {
			return false
		}
	}
	names, _ := t.names(dir)
	return !slices.Contains(names, element)
}

// readLink returns where a link leads, relative to its folder.
func (t Tree) readLink(name string) (string, error) {
	target, err := fs.ReadLink(t.FS, name)
	if runtime.GOOS == "windows" {
		target = strings.ReplaceAll(target, `\`, "/")
	}
	if path.IsAbs(target) {
		return "", fs.ErrNotExist
	}
	return target, plain(err)
}

// windowsAlias matches what Windows takes as another name for a file: ENV~1 can open .env.
var windowsAlias = regexp.MustCompile(`~\d+(\.[^.]{0,3})?$|[\\:]|[. ]$`)

func (t Tree) hides(element string) bool {
	return !t.Dotfiles && strings.HasPrefix(element, ".") || runtime.GOOS == "windows" && windowsAlias.MatchString(element)
}

// Read returns a file's bytes. One that is known to be over the limit is not opened.
func (t Tree) Read(file File, limit int64) ([]byte, error) {
	if file.Size > limit {
		return nil, ErrTooLarge
	}
	opened, err := t.FS.Open(file.Target)
	if err != nil {
		return nil, plain(err)
	}
	defer opened.Close()
	if info, err := opened.Stat(); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist // it was replaced after Find
	}
	data := bytes.NewBuffer(make([]byte, 0, max(file.Size, 0)+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(opened, limit)); err != nil {
		return nil, fmt.Errorf("reading %s: %w", file.Name, err)
	}
	if more, _ := io.CopyN(io.Discard, opened, 1); more > 0 {
		return nil, ErrTooLarge
	}
	return data.Bytes(), nil
}

// plain turns an error that a name alone can cause into fs.ErrNotExist, and leaves faults as they are.
func plain(err error) error {
	for _, cause := range []error{fs.ErrInvalid, syscall.EINVAL, syscall.ENAMETOOLONG, syscall.ENOTDIR} {
		if errors.Is(err, cause) {
			return fs.ErrNotExist
		}
	}
	return err
}
