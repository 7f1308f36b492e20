package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
)

func writeTable(w io.Writer, opts options, outcomes map[entry]outcome) {
	header := slices.Concat([]string{"Row"}, opts.servers, []string{"Ratio", "Target", "Met"})
	writeCells(w, header)
	fmt.Fprintf(w, "|---|%s\n", strings.Repeat("--:|", len(header)-1))
	for _, s := range opts.scenarios {
		for _, r := range s.rows {
			writeCells(w, cells(s, r, opts.servers, outcomes))
		}
	}

	fmt.Fprintf(w, "\nRounds: %d, interleaved. Figures are medians ± half the range; the ratio is the better peer's over mcpfunc's.\n", opts.rounds)
	fmt.Fprintf(w, "CPU is the server's own, per operation. %s, %s/%s, %d cores.\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if opts.scale == quickScale {
		fmt.Fprintln(w, "This was a smoke run: the answers were checked, but the figures mean nothing.")
	}
}

func writeCells(w io.Writer, cells []string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}

const blank = "–"

// cells gives a ratio only if every server that can do the job was measured,
// since a missing peer might have been the better one.
func cells(s scenario, r row, servers []string, outcomes map[entry]outcome) []string {
	line := []string{s.title(r)}
	medians := map[string]float64{}
	for _, server := range servers {
		switch o := outcomes[entry{s.name, server}]; {
		case s.cannot[server] != "":
			line = append(line, "n/a: "+s.cannot[server])
		case o.failed:
			line = append(line, "failed")
		case len(o.rounds) == 0:
			line = append(line, blank)
		default:
			samples := o.samples(r.metric)
			medians[server] = median(samples)
			line = append(line, summary(samples, r.metric.unit))
		}
	}

	ratio, target, met := blank, blank, blank
	if r.target != noTarget {
		target = fmt.Sprintf("%gx", r.target)
	}
	if lead, ok := leadOverPeers(medians); ok && len(medians)+len(s.cannot) == len(allServers) {
		ratio = threeDigits(lead) + "x"
		if r.target != noTarget {
			met = map[bool]string{true: "yes", false: "no"}[lead >= r.target]
		}
	}
	return append(line, ratio, target, met)
}

func (o outcome) samples(m metric) []float64 {
	samples := make([]float64, len(o.rounds))
	for i, round := range o.rounds {
		samples[i] = round[m]
	}
	return samples
}

func summary(samples []float64, u unit) string {
	figure := u.format(median(samples))
	if len(samples) == 1 || median(samples) == 0 {
		return figure
	}
	return fmt.Sprintf("%s ±%.0f%%", figure, 100*spread(samples))
}

// leadOverPeers is the lowest peer's figure over ours, if there are both.
func leadOverPeers(medians map[string]float64) (lead float64, ok bool) {
	var peers []float64
	for server, figure := range medians {
		if server != ours {
			peers = append(peers, figure)
		}
	}
	if len(peers) == 0 || medians[ours] <= 0 {
		return 0, false
	}
	return slices.Min(peers) / medians[ours], true
}
