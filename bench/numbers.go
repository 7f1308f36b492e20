package main

import (
	"math"
	"slices"
	"strconv"
)

// quantile interpolates between the nearest ranks. There must be a sample.
func quantile(samples []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	rank, fraction := math.Modf(q * float64(len(sorted)-1))
	below, above := sorted[int(rank)], sorted[min(int(rank)+1, len(sorted)-1)]
	return below + fraction*(above-below)
}

func median(samples []float64) float64 { return quantile(samples, 0.5) }

// spread is half the range of the samples, as a fraction of their median.
func spread(samples []float64) float64 {
	return (slices.Max(samples) - slices.Min(samples)) / 2 / math.Abs(median(samples))
}

// unit names a quantity's multiples, each 1,000 times the last.
type unit [4]string

var (
	nanoseconds = unit{"ns", "µs", "ms", "s"}
	byteCount   = unit{"B", "kB", "MB", "GB"}
	plainCount  = unit{}
)

func (u unit) format(value float64) string {
	if u == plainCount {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	multiple := 0
	for ; math.Abs(value) >= 999.5 && multiple < len(u)-1; multiple++ {
		value /= 1000
	}
	return threeDigits(value) + " " + u[multiple]
}

func threeDigits(value float64) string {
	decimals := 0
	switch size := math.Abs(value); {
	case size < 9.995:
		decimals = 2
	case size < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
