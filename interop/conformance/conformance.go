// Package conformance runs the official MCP conformance suite against a server, and judges what it finds.
package conformance

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

// Revisions are those for which the suite has server scenarios.
var Revisions = []string{"2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"}

// Run runs every scenario, scored or not, against the endpoint at url. Each of
// the [Revisions] is a subtest, and the extensions are another.
func Run(t *testing.T, url string) {
	scenarios := Scenarios(t)
	for _, revision := range Revisions {
		t.Run(revision, func(t *testing.T) {
			Check(t, url, scenarios[revision], "--suite", "all", "--spec-version", revision)
		})
	}
	t.Run("extensions", func(t *testing.T) {
		// The suite itself skips this one, whatever the server.
		runnable := slices.DeleteFunc(scenarios["extension"], func(name string) bool { return name == "tasks-status-notifications" })
		Check(t, url, runnable, "--suite", "pending")
	})
}

var listedScenario = regexp.MustCompile(`(?m)^\s*- (\S+) \[(.+)\]$`)

// Scenarios returns the names of the suite's server scenarios by revision. Those of extensions are under "extension".
func Scenarios(t *testing.T) map[string][]string {
	t.Helper()
	list, err := rig.Command(t, "conformance", "list", "--server").Output()
	if err != nil {
		t.Fatalf("listing the scenarios: %v", err)
	}
	scenarios := map[string][]string{}
	for _, match := range listedScenario.FindAllStringSubmatch(string(list), -1) {
		for revision := range strings.SplitSeq(match[2], ",") {
			scenarios[revision] = append(scenarios[revision], match[1])
		}
	}
	return scenarios
}

// Check runs the suite once, with flags that select at least the given scenarios. Each
// of those must have a check that succeeded, and none that failed, warned or was skipped.
func Check(t *testing.T, url string, scenarios []string, flags ...string) {
	t.Helper()
	if len(scenarios) == 0 {
		t.Fatal("there are no scenarios to run")
	}
	dir := t.TempDir()
	args := append([]string{"server", "--url", url, "--timeout", "90000", "-o", dir}, flags...)
	if output, err := rig.Command(t, "conformance", args...).CombinedOutput(); err != nil {
		t.Logf("the suite ended with %v:\n%s", err, output[max(0, len(output)-1000):])
	}
	results, total := rig.Checks(t, dir), map[rig.Status]int{}
	for _, scenario := range scenarios {
		checks := results["server-"+scenario]
		if !slices.ContainsFunc(checks, func(c rig.Check) bool { return c.Status == rig.Success }) {
			t.Errorf("%s: none of its %d checks succeeded", scenario, len(checks))
		}
		for _, check := range checks {
			total[check.Status]++
			if check.Status != rig.Success && check.Status != rig.Info {
				t.Errorf("%s: %s %s: %s\n%s", scenario, check.Status, check.ID, check.Description, check.ErrorMessage)
			}
		}
	}
	t.Logf("%d scenarios: %d checks passed, %d failed, %d warned, %d skipped",
		len(scenarios), total[rig.Success], total[rig.Failure], total[rig.Warning], total[rig.Skipped])
}
