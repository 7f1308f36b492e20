package cli_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

const patience = time.Minute

// kioskPath is the program in testdata/kiosk, with the race detector if the tests have it.
var kioskPath string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cli")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	kioskPath = filepath.Join(dir, "kiosk"+filepath.Ext(strings.TrimSuffix(os.Args[0], ".test")))
	args := []string{"build", "-ldflags=-s -w", "-o", kioskPath}
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "./testdata/kiosk")...).CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, output)
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		os.RemoveAll(dir)
		os.Exit(code)
	}))
}

func command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, program, args...)
}

// kiosk takes arguments that are separated by spaces.
func kiosk(t *testing.T, args string) *exec.Cmd {
	return command(t, kioskPath, strings.Fields(args)...)
}

type outcome struct {
	Status         int
	Stdout, Stderr string
}

func run(t *testing.T, cmd *exec.Cmd, input string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// succeed returns the standard output of a command that must not fail.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	got := run(t, cmd, "")
	if got.Status != 0 {
		t.Fatalf("%v: %+v", cmd.Args, got)
	}
	return got.Stdout
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func compact(text string) string { return strings.Join(strings.Fields(text), "") }

// A process is a running command and what it has written so far.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	reading sync.WaitGroup
	chunks  chan []byte
	text    []byte
	awaited int
}

// follow reads from until it ends.
func follow(t *testing.T, cmd *exec.Cmd, from io.Reader) *process {
	p := &process{t: t, cmd: cmd, chunks: make(chan []byte)}
	p.reading.Go(func() {
		defer close(p.chunks)
		for {
			chunk := make([]byte, 4096)
			n, err := from.Read(chunk)
			if p.chunks <- chunk[:n]; err != nil {
				return
			}
		}
	})
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		p.wait()
	})
	return p
}

// start follows the standard error of cmd.
func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return follow(t, cmd, stderr)
}

// await returns what came between the text last awaited and want.
func (p *process) await(want string) string {
	p.t.Helper()
	for {
		if before, _, found := bytes.Cut(p.text[p.awaited:], []byte(want)); found {
			p.awaited += len(before) + len(want)
			return string(before)
		}
		chunk, more := <-p.chunks
		if !more {
			p.t.Fatalf("the program ended without writing %q: %q", want, p.text)
		}
		p.text = append(p.text, chunk...)
	}
}

func (p *process) wait() (status int, text string) {
	for chunk := range p.chunks {
		p.text = append(p.text, chunk...)
	}
	p.reading.Wait()
	_ = p.cmd.Wait()
	return p.cmd.ProcessState.ExitCode(), string(p.text)
}
