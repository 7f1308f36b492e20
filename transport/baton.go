package transport

import (
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
)

// batonPatience is about how long one job may keep a pipe from being read.
const batonPatience = time.Millisecond

// A baton lets the goroutine that reads a pipe run jobs itself. Where a read
// blocks a thread, waking another for each job costs several times what most
// jobs do. If a job lasts, a new goroutine takes the reading over.
type baton struct {
	read func()

	turns   atomic.Uint64 // counts the jobs that a reader has run
	holder  atomic.Uint64 // the turn of the job that is keeping the reader, or 0
	others  atomic.Int64  // the jobs that other goroutines are running
	watched atomic.Bool
}

// run reports whether the calling goroutine is still the reader. Jobs that come in a crowd get goroutines of their own.
func (b *baton) run(job Job, crowded bool) (reader bool) {
	if crowded || job.Pace() == Standing || b.others.Load() > 0 {
		b.spawn(job)
		return true
	}
	turn := b.turns.Load() + 1
	b.holder.Store(turn) // first, or a watch could find the turn with no holder, and end
	b.turns.Store(turn)
	if b.watched.CompareAndSwap(false, true) {
		b.watch(turn)
	}
	defer func() {
		if !reader {
			b.pass(turn) // in case the job has ended this goroutine
		}
	}()
	job.Run()
	return b.holder.CompareAndSwap(turn, 0)
}

func (b *baton) spawn(job Job) {
	if job.Pace() == Standing {
		start(job)
		return
	}
	b.others.Add(1)
	go func() {
		defer b.others.Add(-1)
		call.GrowStack()
		job.Run()
	}()
}

// pass starts another reader, if that turn's job still keeps this one.
func (b *baton) pass(turn uint64) {
	if turn != 0 && b.holder.CompareAndSwap(turn, 0) {
		go b.read()
	}
}

// watch keeps one timer going while jobs come, so that none has to set its own.
func (b *baton) watch(last uint64) {
	time.AfterFunc(batonPatience, func() {
		b.pass(last)
		if b.turns.Load() == last {
			if b.watched.Store(false); b.turns.Load() == last || !b.watched.CompareAndSwap(false, true) {
				return
			}
		}
		b.watch(b.turns.Load())
	})
}
