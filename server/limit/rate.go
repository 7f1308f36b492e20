package limit

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// Rate lets each caller make n requests in a period: all at once, and then one
// each time period/n has passed. It panics unless both are positive.
//
// A caller is a verified Principal, whatever its token or session. One who is not
// verified goes by network address, since the rest can be made up: so all those
// behind one proxy share an allowance, as do all those on stdio.
//
// A call that pauses for answers counts once. One that runs again for each round,
// as a Replayable handler does, counts each time.
func Rate(n int, period time.Duration) server.Middleware {
	return RateBy(n, period, callerOf)
}

// networkBits is how much of an IPv6 address a host cannot choose for itself.
const networkBits = 64

// callerOf goes around ctx.Principal, which would keep every read out of shared caches.
func callerOf(ctx *server.Context) string {
	peer := ctx.Request().Peer()
	if peer.Principal != nil || peer.Addr == "" {
		return peer.Principal.Key()
	}
	from, _ := netip.ParseAddrPort(peer.Addr)
	address := from.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), networkBits))
	return network.String()
}

// RateBy is [Rate] with an allowance for each value of key, such as a tenant.
//
// A limit keeps track of the 100,000 keys or fewer that were used in the last
// period. While it is full, all other keys share one allowance.
func RateBy(n int, period time.Duration, key func(*server.Context) string) server.Middleware {
	if n <= 0 || period <= 0 {
		panic(fmt.Errorf("mcpfunc: a rate limit needs a positive number and period, not %d and %v", n, period))
	}
	table, counted, limit := newAllowances(n, period), new(pass), fmt.Sprintf("%d in %v", n, period)
	return func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		if counted.covers(ctx) {
			return next(ctx)
		}
		if wait, ok := table.take(key(ctx)); !ok {
			return nil, refuse(ctx, limit, wait)
		}
		return next(counted.grant(ctx))
	}
}
