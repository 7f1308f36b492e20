package call

import (
	"runtime"
	"slices"
	"sync"
)

// Solo runs the call's work, and notes what alone needs to know.
//
//go:noinline
func (c *Call) Solo(work func()) {
	c.goroutines = runtime.NumGoroutine()
	work()
}

// soloReturn is the address that Solo's work returns to.
var soloReturn = sync.OnceValue(func() uintptr {
	var callers [1]uintptr
	new(Call).Solo(func() { runtime.Callers(2, callers[:]) })
	return callers[0]
})

// alone reports that a question is unlikely to get company, and so need not wait
// for any: it comes from the handler's own goroutine, and there are no more
// goroutines than when that began. A wrong guess costs a round, or a GatherWindow.
func (c *Call) alone() bool {
	var callers [64]uintptr
	return slices.Contains(callers[:runtime.Callers(2, callers[:])], soloReturn()) && runtime.NumGoroutine() <= c.goroutines
}
