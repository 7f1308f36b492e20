package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/bench/internal/check"
	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func mustParse(t *testing.T, args ...string) options {
	t.Helper()
	opts, err := parseOptions(args)
	if err != nil {
		t.Fatal(err)
	}
	return opts
}

func TestQuickTable(t *testing.T) {
	for _, server := range allServers {
		t.Run(server, func(t *testing.T) {
			opts := mustParse(t, "-quick", "-only", server)
			var table strings.Builder
			if err := run(t.Context(), opts, &table, io.Discard); err != nil {
				t.Fatal(err)
			}
			for _, s := range allScenarios() {
				for _, r := range s.rows {
					_, cell, _ := strings.Cut(table.String(), "| "+s.title(r)+" | ")
					if strings.IndexAny(cell, "-0123456789") != 0 && s.cannot[server] == "" {
						t.Errorf("no figure for %q in\n%s", s.title(r), &table)
					}
				}
			}
		})
	}
}

func TestProfileIsWritten(t *testing.T) {
	dir := t.TempDir()
	opts := mustParse(t, "-quick", "-only", ours, "-run", "^(stdio|HTTP), small call:", "-profile", dir)
	if err := run(t.Context(), opts, io.Discard, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"stdio-small-call.prof", "http-small-call.prof"} {
		if profile, err := os.ReadFile(filepath.Join(dir, name)); len(profile) == 0 {
			t.Errorf("%s is empty: %v", name, err)
		}
	}
}

func TestWrongAnswerFailsTheRun(t *testing.T) {
	wrongSum, lenient := smallCall(), smallCall()
	valid := callOf(workload.AddTool, workload.AddArgs{A: 2, B: 2})
	wrongSum.bind = cycle(toolsCall, step{valid, check.Structured(workload.Sum{Sum: 5})})
	lenient.invalid = &valid

	opts := mustParse(t, "-quick", "-only", goSDK)
	opts.scenarios = []scenario{wrongSum.overStdio("sum", row{cpu, 1}), lenient.overStdio("lenient", row{cpu, 1})}
	var table strings.Builder
	err := run(t.Context(), opts, &table, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "Sum:5") || !strings.Contains(err.Error(), "were accepted") {
		t.Errorf("got error %v, want both faults", err)
	}
	if got := strings.Count(table.String(), "| failed |"); got != 2 {
		t.Errorf("got %d failed rows, want 2, in\n%s", got, &table)
	}
}

// The table's "n/a" must go when a version of mcp-go makes this test fail.
func TestMCPGoAcknowledgesListensAndDeliversNothing(t *testing.T) {
	dir := t.TempDir()
	if err := build(t.Context(), dir, []string{mcpGo}); err != nil {
		t.Fatal(err)
	}
	ctx, kill := context.WithTimeout(t.Context(), trialTimeout)
	defer kill()
	server, err := wire.Start(ctx, wire.Command{Path: filepath.Join(dir, mcpGo), Workload: string(workload.Listen), Transport: wire.HTTP})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = server.Stop(nil) }() // it is killed, which Stop reports

	a := &audience{server: server}
	if a.control, err = server.Connect(); err != nil {
		t.Fatal(err)
	}
	if err := a.growTo(1); err != nil {
		t.Fatal(err)
	}
	if err := a.call(workload.TouchTool, workload.TouchArgs{URI: workload.WatchedURI}); err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(500*time.Millisecond, kill)
	if event, err := a.streams[0].Next(); err == nil {
		t.Errorf("mcp-go delivered %s", event.Body)
	}
}

func TestRunSelectsRows(t *testing.T) {
	var got []string
	for _, s := range mustParse(t, "-run", "1 MB.*memory").scenarios {
		for _, r := range s.rows {
			got = append(got, s.title(r))
		}
	}
	if want := []string{"stdio, 1 MB of text: peak memory", "HTTP, 1 MB of text: peak memory"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, args := range []string{"-run (", "-run nothing", "-only nobody", "-rounds -1", "-only gosdk -profile dir", "stray"} {
		if _, err := parseOptions(strings.Fields(args)); err == nil {
			t.Errorf("%s was accepted", args)
		}
	}
}

func TestSamplesAreAsTheRowsSay(t *testing.T) {
	order := sampleOrder()
	for _, value := range []any{order, workload.Price(order)} {
		if encoded, _ := json.Marshal(value); len(encoded) < 1800 || len(encoded) > 2300 {
			t.Errorf("%T is %d bytes, want about 2 KB", value, len(encoded))
		}
	}
	names, types := map[string]bool{}, map[reflect.Type]bool{}
	for _, tool := range workload.Catalog() {
		names[tool.Name], types[tool.Args] = true, true
	}
	if len(names) != 200 || len(types) != 50 {
		t.Errorf("the catalog has %d tools of %d types, want 200 of 50", len(names), len(types))
	}
}
