//go:build unix

package transport

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func takeStdio() (in, out *os.File, err error) {
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	defer empty.Close()
	inFD, inErr := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	outFD, outErr := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, nil, err
	}
	err = errors.Join(unix.Dup2(int(empty.Fd()), 0), unix.Dup2(2, 1))
	return os.NewFile(uintptr(inFD), "stdin"), os.NewFile(uintptr(outFD), "stdout"), err
}
