package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A Dir is the file system under a path. Unlike os.DirFS it goes through os.Root,
// so no link leads out of it even while files are being moved, and opening a pipe
// does not wait. It holds nothing open, and follows a folder that is replaced.
type Dir string

// Open implements fs.FS.
func (d Dir) Open(name string) (fs.File, error) {
	return within(d, "open", name, func(root *os.Root, name string) (fs.File, error) {
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		return file, nil
	})
}

// Lstat implements fs.ReadLinkFS.
func (d Dir) Lstat(name string) (fs.FileInfo, error) {
	return within(d, "lstat", name, (*os.Root).Lstat)
}

// ReadLink implements fs.ReadLinkFS.
func (d Dir) ReadLink(name string) (string, error) {
	return within(d, "readlink", name, (*os.Root).Readlink)
}

func within[T any](d Dir, op, name string, do func(*os.Root, string) (T, error)) (none T, err error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return none, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return none, err
	}
	defer root.Close()
	return do(root, local)
}
