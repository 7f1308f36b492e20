//go:build unix

package client_test

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
)

func pidFrom(t *testing.T, c *client.Client, tool string) int {
	t.Helper()
	pid, err := client.Call[int](t.Context(), c, tool, nil)
	if err != nil || pid <= 1 {
		t.Fatal(pid, err)
	}
	return pid
}

// exists is true of a process that has not been waited for, too.
func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }

// wantDead is for a process that is not the client's to wait for.
func wantDead(t *testing.T, pid int) {
	t.Helper()
	for range 500 {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if !exists(pid) || bytes.Contains(stat, []byte(") Z ")) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("process %d is still running", pid)
}

func TestCloseReaps(t *testing.T) {
	t.Parallel()
	for tool, killed := range map[string]bool{"pid": false, "deaf": false, "stubborn": true} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			c := connect(t, child("plain"))
			pid := pidFrom(t, c, tool)
			if err := c.Close(); killed {
				wantError(t, err, "was killed")
			} else {
				equal(t, err, nil)
			}
			equal(t, exists(pid), false)
		})
	}
}

func TestAnExitIsReapedWithoutClose(t *testing.T) {
	t.Parallel()
	c := connect(t, child("plain"))
	pid := pidFrom(t, c, "exit") // whose last reply still arrives
	<-c.Done()
	equal(t, exists(pid), false)
	wantError(t, work(t, c), "exit status 0", client.ErrClosed, client.ErrNotRun)
}

func TestGrandchildren(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"deaf", "exit"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			c := connect(t, child("plain"))
			grandchild := pidFrom(t, c, "spawn")
			if pidFrom(t, c, ending); ending == "exit" {
				<-c.Done() // though its output is still open
			}
			equal(t, c.Close(), nil)
			wantDead(t, grandchild)
		})
	}
}
