package transport

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func takeStdio() (in, out *os.File, err error) {
	empty, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	// The files change in place, since loggers may hold the old pointers.
	in, out = new(*os.Stdin), new(*os.Stdout)
	*os.Stdin, *os.Stdout = *empty, *os.Stderr
	return in, out, errors.Join(
		windows.SetStdHandle(windows.STD_INPUT_HANDLE, windows.Handle(empty.Fd())),
		windows.SetStdHandle(windows.STD_OUTPUT_HANDLE, windows.Handle(os.Stderr.Fd())),
	)
}
