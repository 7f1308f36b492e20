//go:build unix

package pipe

import (
	"os"

	"golang.org/x/sys/unix"
)

var errPipeClosing error = unix.EPIPE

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
