package transport

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// TakeStdio takes over standard input and output for the rest of the process's
// life. From then on, whatever the program, a library or a child process prints
// goes to standard error, and whatever reads standard input finds it empty.
func TakeStdio() (in, out *os.File, err error) {
	if in, out, err = takeStdio(); err != nil {
		return nil, nil, fmt.Errorf("taking over standard input and output: %w", err)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or a stray print could end the process
	return in, out, nil
}
