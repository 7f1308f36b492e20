package main

import (
	"os/exec"
	"testing"
)

func TestFromTheShell(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "run", ".", "call", "greet", "name=Ada").Output()
	if string(out) != "Hello, Ada\n" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}
