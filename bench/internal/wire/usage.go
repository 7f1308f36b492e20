package wire

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPU returns the user and system time of all the server's threads so far,
// from the scheduler's nanosecond clock.
func (p *Process) CPU() (time.Duration, error) {
	// The clock id that clock_getcpuclockid(3) returns on Linux.
	const schedulerClock = 2
	clock := int32(^p.cmd.Process.Pid<<3 | schedulerClock)

	var used unix.Timespec
	if err := unix.ClockGettime(clock, &used); err != nil {
		return 0, fmt.Errorf("reading the server's CPU clock: %w", err)
	}
	return time.Duration(used.Nano()), nil
}

// Memory returns the server's resident bytes.
func (p *Process) Memory() (int64, error) { return p.statusBytes("VmRSS") }

// PeakMemory returns the most bytes that the server has had resident.
func (p *Process) PeakMemory() (int64, error) { return p.statusBytes("VmHWM") }

func (p *Process) statusBytes(field string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), "\n"+field+":")
	var kibibytes int64
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		return 0, fmt.Errorf("reading the server's %s: %w", field, err)
	}
	return kibibytes << 10, nil
}
