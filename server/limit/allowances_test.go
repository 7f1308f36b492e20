package limit

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

// Filling the table through the wire would take too long.
func TestAFloodOfKeysIsBoundedAndRenewsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, admitted := newAllowances(1, time.Minute), 0
		for i := range maxAllowances + 1000 {
			if _, ok := table.take(strconv.Itoa(i)); ok {
				admitted++
			}
		}
		if admitted != maxAllowances+1 || table.byKey.Len() != maxAllowances {
			t.Errorf("admitted %d keys, and kept %d", admitted, table.byKey.Len())
		}
		if wait, ok := table.take("0"); ok || wait != time.Minute {
			t.Errorf("the oldest key got %v, %t", wait, ok)
		}
		time.Sleep(time.Minute)
		for i := range maxAllowances / sweepReach {
			if _, ok := table.take("new " + strconv.Itoa(i)); !ok {
				t.Fatalf("newcomer %d was refused after the flood", i)
			}
		}
		if got := table.byKey.Len(); got != maxAllowances/sweepReach {
			t.Errorf("kept %d keys, want the idle ones gone", got)
		}
	})
}
