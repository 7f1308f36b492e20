package cli

import "os"

// copyStdio returns files that stay on today's standard input and output when those are redirected.
func copyStdio() (in, out *os.File, err error) { return new(*os.Stdin), new(*os.Stdout), nil }
