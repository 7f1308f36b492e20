package servertest_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fakeTest keeps its failures.
type fakeTest struct {
	testing.TB
	ctx      context.Context
	cleanups []func()

	mu       sync.Mutex
	failures []string
}

func (*fakeTest) Helper()                    {}
func (*fakeTest) Skipped() bool              { return false }
func (f *fakeTest) Context() context.Context { return f.ctx }
func (f *fakeTest) Cleanup(fn func())        { f.cleanups = append(f.cleanups, fn) }

func (f *fakeTest) Failed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.failures) > 0
}

func (f *fakeTest) Errorf(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failures = append(f.failures, fmt.Sprintf(format, args...))
}

func (f *fakeTest) Fatalf(format string, args ...any) {
	f.Errorf(format, args...)
	runtime.Goexit()
}

// failuresOf runs body as package testing would, and returns its failures, one a line.
func failuresOf(body func(testing.TB)) string {
	ctx, cancel := context.WithCancel(context.Background())
	f := &fakeTest{ctx: ctx}
	var running sync.WaitGroup
	running.Go(func() { body(f) })
	running.Wait()
	cancel()
	for _, cleanup := range slices.Backward(f.cleanups) {
		cleanup()
	}
	return strings.Join(f.failures, "\n")
}

// asTest gives an example the t that it lacks.
func asTest(body func(testing.TB)) { fmt.Print(failuresOf(body)) }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
