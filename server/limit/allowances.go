package limit

import (
	"hash/maphash"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfunc/mcpfunc/internal/lru"
)

const (
	maxAllowances = 100_000
	// sweepReach is how many allowances one newcomer clears away.
	sweepReach = 4
)

// allowances has a token bucket for each key. It forgets only the buckets that
// have filled up again, so a flood of new keys cannot renew anybody's.
type allowances struct {
	n      int
	period time.Duration
	seed   maphash.Seed

	mu       sync.Mutex
	byKey    lru.Map[uint64, *allowance] // by a hash, since keys may be of any length
	overflow *allowance
}

type allowance struct {
	*rate.Limiter
	hash uint64
	used time.Time
}

func newAllowances(n int, period time.Duration) *allowances {
	t := &allowances{n: n, period: period, seed: maphash.MakeSeed()}
	t.overflow = t.full(0)
	return t
}

func (t *allowances) full(hash uint64) *allowance {
	return &allowance{Limiter: rate.NewLimiter(rate.Limit(float64(t.n)/t.period.Seconds()), t.n), hash: hash}
}

// take spends one request of key's, or says how long it is until there is one.
func (t *allowances) take(key string) (wait time.Duration, ok bool) {
	hash := maphash.String(t.seed, key)
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	a := t.byKey.Get(hash)
	if a == nil {
		a = t.admit(hash, now)
	}
	if !a.AllowN(now, 1) {
		return time.Duration((1 - a.TokensAt(now)) * float64(t.period) / float64(t.n)), false
	}
	if a.used = now; a != t.overflow {
		t.byKey.Put(hash, a, 0)
	}
	return 0, true
}

// admit returns the allowance for a key that has none.
func (t *allowances) admit(hash uint64, now time.Time) *allowance {
	for range sweepReach {
		if oldest := t.byKey.Oldest(); oldest != nil && now.Sub(oldest.used) >= t.period {
			t.byKey.Remove(oldest.hash)
		}
	}
	if t.byKey.Len() >= maxAllowances {
		return t.overflow
	}
	return t.full(hash)
}
