package auth

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/server"
)

// Filling the table through the wire would take tens of thousands of signatures.
func TestVerdictsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var v verdicts
		caller := &server.Principal{Expiry: time.Now().Add(time.Hour)}
		for i := range byte(10) {
			v.keep([32]byte{i}, caller, verdictBytes/4)
		}
		if v.kept.Len() != 4 || v.find([32]byte{5}) != nil || v.find([32]byte{6}) != caller {
			t.Errorf("kept %d verdicts, want the last 4", v.kept.Len())
		}
		time.Sleep(verdictLifetime)
		if v.keep([32]byte{}, caller, 1); v.kept.Len() != 1 {
			t.Errorf("kept %d verdicts, want the stale ones gone", v.kept.Len())
		}
	})
}
