//go:build unix

package cli

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// copyStdio returns files that stay on today's standard input and output when those are redirected.
func copyStdio() (in, out *os.File, err error) {
	in, inErr := duplicate(0, "standard input")
	out, outErr := duplicate(1, "standard output")
	return in, out, errors.Join(inErr, outErr)
}

func duplicate(fd uintptr, name string) (*os.File, error) {
	copied, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, &os.PathError{Op: "dup", Path: name, Err: err}
	}
	return os.NewFile(uintptr(copied), name), nil
}
