package main

import "testing"

func TestReport(t *testing.T) {
	if got := report(); got != "ok" {
		t.Error(got)
	}
}
