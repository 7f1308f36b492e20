package proxy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

const (
	firstWait       = 4 * time.Second        // how long callers wait for an upstream's first list
	laterWait       = time.Second            // and for one that has changed
	fetchGap        = 100 * time.Millisecond // between fetches that follow one another closely
	maxAge          = 30 * time.Second       // of a list whose changes are not announced; and the longest pause after a failure
	maxAgeAnnounced = 5 * time.Minute        // of any other, since an upstream may have no stream to keep its word on

	maxEntries   = 50_000
	maxListBytes = 64 << 20
)

// noEntries is the version of an empty list, which no other has.
const noEntries = math.MaxUint64

var lastVersion atomic.Uint64

var listings = map[server.Kind]struct {
	method, member string
	change         subscriptions.Kind
}{
	server.KindTool:     {protocol.MethodListTools, "tools", subscriptions.ToolsChanged},
	server.KindPrompt:   {protocol.MethodListPrompts, "prompts", subscriptions.PromptsChanged},
	server.KindResource: {protocol.MethodListResources, "resources", subscriptions.ResourcesChanged},
	server.KindTemplate: {protocol.MethodListResourceTemplates, "resourceTemplates", subscriptions.ResourcesChanged},
}

// A list keeps one kind of an upstream's entries until they change.
type list struct {
	*upstream
	kind      server.Kind
	wake      chan struct{}
	histories map[string]*history // by name; keepFresh's own

	mu        sync.Mutex
	listed    *listed
	stale     bool
	due       time.Time     // until when callers wait for a stale list
	next      chan struct{} // closed by the next fetch to begin, when it ends
	fetching  chan struct{} // likewise for the one under way; nil if there is none
	announced bool          // the upstream has said that it changed
	served    bool          // a caller has been given it since it last changed
}

// listed is the outcome of a fetch. It does not change.
type listed struct {
	entries []server.Entry
	find    func(server.Kind, string) []server.Entry
	version uint64
	digest  [sha256.Size]byte
	expiry  time.Time // zero if it is down
	offered bool      // the upstream has this kind at all
	down    bool      // it could not be fetched, and the entries are the last that were
	err     error     // why it is down, once it has been tried
}

func newList(u *upstream, kind server.Kind) *list {
	return &list{
		upstream: u, kind: kind, wake: make(chan struct{}, 1), next: make(chan struct{}),
		listed: &listed{find: server.Index(nil), down: true}, stale: true, due: time.Now().Add(firstWait),
	}
}

// get returns the list, fresh if that can be had in time.
func (l *list) get(ctx context.Context) *listed {
	l.mu.Lock()
	defer l.mu.Unlock()
	if expiry := l.listed.expiry; !expiry.IsZero() && !l.stale && l.fetching == nil && time.Now().After(expiry) {
		l.markStale()
	}
	if fresh := l.awaited(); fresh != nil && time.Now().Before(l.due) {
		timeout := time.NewTimer(time.Until(l.due))
		defer timeout.Stop()
		l.mu.Unlock()
		select {
		case <-fresh:
		case <-timeout.C:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
	l.served = true
	if l.listed.down {
		l.conn.Hurry()
	}
	return l.listed
}

// awaited returns what the fetch that makes the list fresh will close, or nil if it is fresh.
func (l *list) awaited() <-chan struct{} {
	if l.stale {
		return l.next
	}
	return l.fetching
}

// settle waits for the connection and for the fetch that is due, however long they take. It returns why the list is down.
func (l *list) settle(ctx context.Context) error {
	if _, err := l.conn.Client(ctx); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if fresh := l.awaited(); fresh != nil {
		l.mu.Unlock()
		select {
		case <-fresh:
		case <-l.life.Done():
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
	return cmp.Or(context.Cause(ctx), l.life.Err(), l.listed.err)
}

func (l *list) invalidate(announced bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.announced = l.announced || announced
	l.markStale()
}

// markStale gives a list that stays stale no more time, so that an upstream which hangs or floods holds nobody up.
func (l *list) markStale() {
	if !l.stale && l.fetching == nil {
		l.due = time.Now().Add(laterWait)
	}
	l.stale = true
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// keepFresh fetches the list whenever it is stale, and again after a failure that may pass.
func (l *list) keepFresh() {
	pace := rate.NewLimiter(rate.Every(fetchGap), 10)
	var retry <-chan time.Time
	for pause := fetchGap; ; {
		select {
		case <-l.wake:
		case <-retry:
		case <-l.life.Done():
			return
		}
		if pace.Wait(l.life) != nil {
			return
		}
		err := l.renew()
		retry = nil
		if err == nil {
			pause = fetchGap
		} else if l.life.Err() == nil && l.conn.Err() == nil { // else the connection's return is the cue
			l.logger.Warn("Could not list an upstream's "+listings[l.kind].member, "error", err)
			if pause = min(4*pause, maxAge); !isLoop(err) {
				retry = time.After(pause)
			}
		}
	}
}

func (l *list) renew() error {
	l.mu.Lock()
	old, announced := l.listed, l.announced
	l.stale, l.announced, l.fetching, l.next = false, false, l.next, make(chan struct{})
	l.mu.Unlock()

	fresh, err := l.fetch(old)
	if err != nil {
		fresh = new(*old)
		fresh.down, fresh.err, fresh.expiry = true, err, time.Time{}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.fetching)
	l.listed, l.fetching = fresh, nil
	changed := fresh.version != old.version || fresh.down != old.down
	if announced && err == nil || changed && l.served && fresh.offered {
		l.served = false
		l.pool.hub.Publish(subscriptions.Event{Kind: listings[l.kind].change})
	}
	return err
}

// fetch keeps the old entries if the descriptors are the same.
func (l *list) fetch(old *listed) (*listed, error) {
	c, err := l.conn.Client(l.life)
	if err != nil {
		return nil, err
	}
	offered, announces := offers(c.Server().Capabilities, l.kind)
	fresh := new(*old)
	fresh.offered, fresh.down, fresh.err, fresh.expiry = offered, false, nil, time.Now().Add(maxAgeAnnounced)
	if offered && (!announces || !l.conn.Listening()) {
		fresh.expiry = time.Now().Add(maxAge)
	}
	var descriptors []json.RawMessage
	if fresh.offered {
		if descriptors, err = l.descriptors(c); err != nil {
			l.conn.Report(c, err)
			return nil, err
		}
	}
	digest := sha256.New()
	for _, descriptor := range descriptors {
		digest.Write(descriptor)
	}
	if fresh.digest = [sha256.Size]byte(digest.Sum(nil)); fresh.digest != old.digest {
		fresh.entries = l.parse(descriptors)
		fresh.find, fresh.version = server.Index(fresh.entries), lastVersion.Add(1)
	}
	if c.Server().Capabilities.Extensions[appsExtension] != nil {
		l.pool.at.Server.Extension(appsExtension, nil)
	}
	return fresh, nil
}

func offers(can protocol.ServerCapabilities, kind server.Kind) (offered, announces bool) {
	switch kind {
	case server.KindTool:
		return can.Tools != nil, can.Tools != nil && can.Tools.ListChanged
	case server.KindPrompt:
		return can.Prompts != nil, can.Prompts != nil && can.Prompts.ListChanged
	}
	return can.Resources != nil, can.Resources != nil && can.Resources.ListChanged
}

func (l *list) descriptors(c *client.Client) (all []json.RawMessage, _ error) {
	size, listing, meta := 0, listings[l.kind], l.pool.path.meta()
	if l.kind == server.KindTool && !l.pool.PassUnlisted {
		meta[protocol.MetaWhole] = true
	}
	for descriptor, err := range client.List[json.RawMessage](l.life, c, listing.method, listing.member, nil, client.Meta(meta)) {
		if failure, ok := errors.AsType[*client.Error](err); ok && failure.Code == protocol.CodeMethodNotFound {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if size += len(descriptor); size > maxListBytes || len(all) == maxEntries {
			return nil, fmt.Errorf("the list is over the limit of %d entries or %d bytes", maxEntries, maxListBytes)
		}
		all = append(all, descriptor)
	}
	return all, nil
}
