//go:build unix

package transport

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

var errPipeClosing error = unix.EPIPE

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

// hangUpProbe returns a func that reports whether the reader of out has closed it.
func hangUpProbe(out *os.File) func() bool {
	return func() (gone bool) {
		conn, err := out.SyscallConn()
		if err != nil {
			return true
		}
		err = conn.Control(func(fd uintptr) {
			polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			_, _ = unix.Poll(polled, 0)
			gone = polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		})
		return gone || err != nil
	}
}
