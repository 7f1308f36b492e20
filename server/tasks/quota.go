package tasks

import (
	"net/http"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// callerShare is how many verified callers it takes to reach a limit.
const callerShare = 10

type usage struct{ running, kept, bytes int }

func (u usage) plus(more usage) usage {
	return usage{u.running + more.running, u.kept + more.kept, u.bytes + more.bytes}
}

func (u usage) reaches(limit usage) bool {
	return u.running >= limit.running || u.kept >= limit.kept || u.bytes >= limit.bytes
}

// admit counts one more running task, and returns the limits that it runs under.
func (m *manager) admit(owner string) (Limits, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	limit := usage{m.limits.Running, m.limits.Kept, m.limits.KeptBytes}
	share := usage{max(1, limit.running/callerShare), max(1, limit.kept/callerShare), max(1, limit.bytes/callerShare)}
	switch {
	case m.total.reaches(limit):
		return m.limits, tooMany(http.StatusServiceUnavailable, "The server's", limit)
	case owner != "" && m.byOwner[owner].reaches(share):
		return m.limits, tooMany(http.StatusTooManyRequests, "Your", share)
	}
	m.count(owner, usage{running: 1, kept: 1})
	return m.limits, nil
}

func tooMany(status int, whose string, limit usage) error {
	return server.Refuse(protocol.Errorf(protocol.CodeInternalError,
		"%s tasks are at the limit of %d running, %d kept, or %d bytes of results. Try again when one has ended or expired.",
		whose, limit.running, limit.kept, limit.bytes), status, http.Header{"Retry-After": {"10"}})
}

func (m *manager) adjust(owner string, change usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count(owner, change)
}

func (m *manager) count(owner string, change usage) {
	m.total = m.total.plus(change)
	if m.byOwner[owner] = m.byOwner[owner].plus(change); m.byOwner[owner] == (usage{}) {
		delete(m.byOwner, owner)
	}
}
