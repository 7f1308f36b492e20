package pipe

import (
	"os"

	"golang.org/x/sys/windows"
)

var errPipeClosing error = windows.ERROR_NO_DATA

// hangUpProbe returns nil: only a write shows that a pipe's reader has closed it.
func hangUpProbe(*os.File) func() bool { return nil }
