package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/server/internal/replica"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// The fields of a session's record.
const (
	fieldOwner     = "owner" // this and the next are as call.Identity.Owns takes them
	fieldTenant    = "tenant"
	fieldAgreement = "terms"  // JSON
	fieldHolder    = "holder" // the replica that collects the session's events
	fieldLoader    = "keeper" // the replica that loaded it last, and so may evict it
	fieldCopy      = "copy "  // and then a replica that has loaded it, and so may be running its calls
	fieldURI       = "uri "   // and then a URI that it has subscribed to
)

// A sharedStore keeps each session in a record, which is the truth. Each replica that sees the session has
// a copy of it. One copy at a time, the holder, collects events; the GET stream takes that role along.
type sharedStore struct {
	layer   *Layer
	group   *replica.Group
	records subscriptions.Store
}

func newSharedStore(l *Layer, group *replica.Group) *sharedStore {
	s := &sharedStore{l, group, group.Store()}
	group.Handle(topicSession, s.serveOrder)
	group.OnGap(s.recheck)
	return s
}

// recordKey keeps the id, which is a secret, out of the store.
func recordKey(id string) string { return fmt.Sprintf("session:%x", sha256.Sum256([]byte(id))) }

// StoreFailed logs a failure of the shared store, and returns what the client is told.
func (l *Layer) StoreFailed(err error) *call.Refusal {
	if !errors.Is(err, context.Canceled) { // which shows only that the client has left
		l.storeNoise.Do(func() { l.Logger.Warn("Could not reach the store that replicas share", "error", err) })
	}
	return unavailable("The store that the server's replicas share is unavailable just now; try again.")
}

func (s *sharedStore) create(ctx context.Context, c *Conn) error {
	return s.put(ctx, c, map[string]string{
		fieldOwner: "=" + c.session.owner.Owner, fieldTenant: "=" + c.session.owner.Tenant,
		fieldAgreement: encodeAgreement(c), fieldHolder: s.group.ID, fieldLoader: s.group.ID, fieldCopy + s.group.ID: "1",
	})
}

func (s *sharedStore) saveAgreement(ctx context.Context, c *Conn) error {
	_, err := s.set(ctx, c, fieldAgreement, encodeAgreement(c))
	return err
}

func encodeAgreement(c *Conn) string {
	encoded, _ := rawjson.Marshal(c.agreed.Load()) // its JSON was checked when it arrived
	return string(encoded)
}

// put renews the record too.
func (s *sharedStore) put(ctx context.Context, c *Conn, fields map[string]string) error {
	if err := s.records.Put(ctx, recordKey(c.ID()), fields, s.layer.Limits.SessionIdle); err != nil {
		return s.layer.StoreFailed(err)
	}
	c.session.renewed.Store(time.Now().UnixNano())
	return nil
}

func (s *sharedStore) set(ctx context.Context, c *Conn, name, value string) (old string, err error) {
	if old, err = s.records.Set(ctx, recordKey(c.ID()), name, value); err != nil {
		return "", s.layer.StoreFailed(err)
	}
	return old, nil
}

func (s *sharedStore) get(ctx context.Context, c *Conn, name string) (string, error) {
	record, err := s.records.Get(ctx, recordKey(c.ID()), name)
	return record[name], err
}

// While the store is down, a copy stands.
func (s *sharedStore) load(ctx context.Context, id string, owner call.Identity) error {
	l := s.layer
	record, err := s.records.Get(ctx, recordKey(id), fieldOwner, fieldTenant, fieldAgreement, fieldCopy+s.group.ID)
	c := l.sessions.find(id)
	switch {
	case err != nil && c != nil:
		return nil
	case err != nil:
		return err
	case len(record) == 0 && c != nil:
		l.sessions.remove(c)
	}
	agreed := new(agreement)
	if !owner.Owns(record[fieldOwner], record[fieldTenant]) || rawjson.Unmarshal([]byte(record[fieldAgreement]), agreed) != nil {
		return ErrNoSession
	}
	if record[fieldCopy+s.group.ID] == "" {
		if _, err := s.records.Set(ctx, recordKey(id), fieldCopy+s.group.ID, "1"); err != nil {
			return err
		}
	}
	if c == nil {
		c = l.newSession(id, owner)
		c.session.anyTenant = record[fieldTenant] == ""
		c.begin(agreed)
		if _, err := s.set(ctx, c, fieldLoader, s.group.ID); err != nil {
			return err
		}
		l.keep(ctx, c)
	}
	c.agreed.Store(agreed)
	if time.Since(time.Unix(0, c.session.renewed.Load())) > l.Limits.SessionIdle/100 {
		_ = s.put(ctx, c, nil) // the next request tries again
	}
	return nil
}

// evict ends the session everywhere, unless another replica has loaded it since.
func (s *sharedStore) evict(ctx context.Context, c *Conn) {
	if loader, _ := s.get(ctx, c, fieldLoader); loader == s.group.ID {
		_ = s.delete(ctx, c) // or else it expires
	}
}

func (s *sharedStore) delete(ctx context.Context, c *Conn) error {
	if err := s.records.Delete(ctx, recordKey(c.ID())); err != nil {
		return err
	}
	_ = s.group.TellAll(ctx, topicSession, order(c, opEnd, nil)) // a replica that misses this finds the record gone
	return nil
}

// releaseWait is how long a new stream waits for the last holder, which may be dead, before it sends a cue for everything.
const releaseWait = 2 * time.Second

// takeEvents begins to collect before the last holder stops, so no event is lost.
func (s *sharedStore) takeEvents(ctx context.Context, c *Conn) error {
	c.session.takeover.Lock()
	defer c.session.takeover.Unlock()
	ctx = context.WithoutCancel(ctx) // half a takeover would leave the last holder's stream with no events
	last, err := s.claim(ctx, c)
	if c.subscription.isCollecting() && (err != nil || last == s.group.ID) {
		return nil
	}
	if err == nil {
		err = s.loadURIs(ctx, c)
	}
	if err != nil {
		return err
	}
	var waiting []subscriptions.Event
	brief, cancel := context.WithTimeout(ctx, releaseWait)
	defer cancel()
	released := last != s.group.ID && last != "" && s.call(brief, last, order(c, opRelease, nil), &waiting) == nil
	err = s.loadURIs(ctx, c) // the last holder may have taken more meanwhile
	for _, event := range waiting {
		c.subscription.subscriber.Offer(event)
	}
	if !released || err != nil {
		c.subscription.offerAll()
	}
	return nil
}

// claim makes this replica the holder, and returns the last. It reads first, since a Set that is repeated returns its own value.
func (s *sharedStore) claim(ctx context.Context, c *Conn) (last string, err error) {
	if last, err = s.get(ctx, c, fieldHolder); err != nil {
		return "", s.layer.StoreFailed(err)
	} else if last == s.group.ID {
		return last, nil
	}
	old, err := s.set(ctx, c, fieldHolder, s.group.ID)
	if old == s.group.ID {
		return last, err
	}
	return old, err
}

func (s *sharedStore) loadURIs(ctx context.Context, c *Conn) error {
	record, err := s.records.Get(ctx, recordKey(c.ID()))
	if err != nil {
		return s.layer.StoreFailed(err)
	}
	c.subscription.collect()
	for name := range record {
		if uri, ok := strings.CutPrefix(name, fieldURI); ok {
			_ = c.subscribe(uri) // what is over a limit was refused, and is on its way out of the record
		}
	}
	return nil
}

// recheck makes good what an outage may have done to the sessions that are in use here.
func (s *sharedStore) recheck(ctx context.Context) {
	for _, c := range s.layer.sessions.busy() {
		record, err := s.records.Get(ctx, recordKey(c.ID()), fieldOwner, fieldHolder)
		switch {
		case err != nil: // another gap will follow
			return
		case len(record) == 0 && (c.isAsking() || !c.calls.busy()): // no answer could arrive
			s.layer.sessions.remove(c)
		case record[fieldHolder] != s.group.ID:
			c.subscription.release()
		}
	}
}

// renew keeps trying until the next renewal is due, since the record expires then.
func (s *sharedStore) renew(c *Conn) {
	ctx, cancel := context.WithTimeout(c.life, s.layer.Limits.SessionIdle/2)
	defer cancel()
	for s.put(ctx, c, nil) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.layer.Limits.SessionIdle / 100):
		}
	}
}

// apply writes a change of URIs to the record first, so that a new holder finds it there.
func (s *sharedStore) apply(ctx context.Context, c *Conn, op string, argument []byte) error {
	value, changesURIs := map[string]string{opSubscribe: "1", opUnsubscribe: ""}[op]
	if !changesURIs {
		return s.atHolder(ctx, c, op, argument)
	}
	old, err := s.set(ctx, c, fieldURI+string(argument), value)
	if err != nil {
		return err
	}
	if err = s.atHolder(ctx, c, op, argument); err != nil && op == opSubscribe && old == "" {
		_, _ = s.set(context.WithoutCancel(ctx), c, fieldURI+string(argument), "")
	}
	return err
}
