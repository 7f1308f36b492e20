//go:build profile

package profile

import (
	"errors"
	"os"
	"runtime/pprof"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// During calls run, and profiles it if the environment names a file.
func During(run func() error) error {
	path := os.Getenv(workload.ProfileVariable)
	if path == "" {
		return run()
	}
	_ = os.Unsetenv(workload.ProfileVariable) // a child process must not write the same file
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = run()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
