package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/cluster"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
	"github.com/mcpfunc/mcpfunc/transport"
)

// The fields of a session's record.
const (
	fieldOwner  = "owner"  // the caller's key, after "="
	fieldTerms  = "terms"  // JSON
	fieldHolder = "holder" // the replica whose feed collects the session's events
	fieldKeeper = "keeper" // the replica that took it up last, and so may evict it
	fieldURI    = "uri "   // and then a URI that it has subscribed to
)

var errNotHolder = errors.New("this replica does not hold the session's feed")

// shared is the part of a session that replicas share. Each replica that sees
// the session has a copy of it, and the record in the store is the truth. One
// copy at a time, the holder, collects events; the GET stream takes that role along.
type shared struct {
	*session
	node    *cluster.Node
	key     string
	renewed atomic.Int64 // in Unix nanoseconds
	holding sync.Mutex   // serializes hold
}

func newShared(s *session) *shared {
	return &shared{session: s, node: s.layer.Node, key: recordKey(s.id)}
}

// recordKey keeps the id, which is a secret, out of the store.
func recordKey(id string) string { return fmt.Sprintf("session:%x", sha256.Sum256([]byte(id))) }

func (l *Layer) storeFailed(err error) error {
	l.Logger.Warn("Could not reach the store that replicas share", "error", err)
	return unavailable("The store that the server's replicas share is unavailable just now; try again.")
}

func (s *shared) create(ctx context.Context) error {
	return s.put(ctx, map[string]string{fieldOwner: "=" + s.owner, fieldTerms: encodeTerms(s.terms.Load()), fieldHolder: s.node.ID, fieldKeeper: s.node.ID})
}

func encodeTerms(t *terms) string {
	encoded, _ := rawjson.Marshal(t) // its JSON was checked at the door
	return string(encoded)
}

// put renews the record too.
func (s *shared) put(ctx context.Context, fields map[string]string) error {
	if err := s.node.Store.Put(ctx, s.key, fields, s.layer.Limits.SessionIdle); err != nil {
		return s.layer.storeFailed(err)
	}
	s.renewed.Store(time.Now().UnixNano())
	return nil
}

func (s *shared) set(ctx context.Context, name, value string) (old string, err error) {
	if old, err = s.node.Store.Set(ctx, s.key, name, value); err != nil {
		return "", s.layer.storeFailed(err)
	}
	return old, nil
}

// catchUp makes this replica's copy of a session agree with its record. While the store is down, a copy stands.
func (l *Layer) catchUp(ctx context.Context, id, owner string) error {
	record, err := l.Node.Store.Get(ctx, recordKey(id), fieldOwner, fieldTerms)
	s := l.sessions.find(id)
	switch {
	case err != nil && s != nil:
		return nil
	case err != nil:
		return err
	case len(record) == 0 && s != nil:
		l.sessions.remove(s)
	}
	t := new(terms)
	if record[fieldOwner] != "="+owner || rawjson.Unmarshal([]byte(record[fieldTerms]), t) != nil {
		return transport.ErrNoSession
	}
	if s == nil {
		s = l.newSession(id, owner)
		s.begin(t)
		if _, err := s.shared.set(ctx, fieldKeeper, l.Node.ID); err != nil {
			return err
		}
		l.keep(ctx, s)
	}
	s.terms.Store(t)
	if time.Since(time.Unix(0, s.shared.renewed.Load())) > l.Limits.SessionIdle/100 {
		_ = s.shared.put(ctx, nil) // the next request tries again
	}
	return nil
}

// evict ends the session everywhere, unless another replica has taken it up since.
func (s *shared) evict(ctx context.Context) {
	if record, _ := s.node.Store.Get(ctx, s.key, fieldKeeper); record[fieldKeeper] == s.node.ID {
		_ = s.delete(ctx) // or else it expires
	}
}

func (s *shared) delete(ctx context.Context) error {
	if err := s.node.Store.Delete(ctx, s.key); err != nil {
		return err
	}
	_ = s.node.Tell(ctx, "", topicSession, s.order(opEnd, nil)) // a replica that misses this finds the record gone
	return nil
}

// hold makes this copy the holder. It collects events before the last holder stops, so none is lost.
func (s *shared) hold(ctx context.Context) error {
	s.holding.Lock()
	defer s.holding.Unlock()
	ctx = context.WithoutCancel(ctx) // half a handover would leave the last holder's stream deaf
	last, err := s.set(ctx, fieldHolder, s.node.ID)
	if s.feed.isCollecting() && (err != nil || last == s.node.ID) {
		return nil
	}
	if err == nil {
		err = s.loadURIs(ctx)
	}
	if err != nil {
		return err
	}
	var waiting []subscriptions.Event
	handedOver := last != s.node.ID && last != "" &&
		s.node.Call(ctx, last, topicSession, s.order(opRelease, nil), func(reply []byte) error { return rawjson.Unmarshal(reply, &waiting) }) == nil
	err = s.loadURIs(ctx) // the last holder may have taken more meanwhile
	for _, event := range waiting {
		s.feed.subscriber.Offer(event)
	}
	if !handedOver || err != nil {
		s.feed.cue()
	}
	return nil
}

func (s *shared) loadURIs(ctx context.Context) error {
	record, err := s.node.Store.Get(ctx, s.key)
	if err != nil {
		return s.layer.storeFailed(err)
	}
	s.feed.collect()
	for name := range record {
		if uri, ok := strings.CutPrefix(name, fieldURI); ok {
			_ = s.feed.add(uri) // what is over a limit was refused, and is on its way out of the record
		}
	}
	return nil
}

// watch renews the record while a stream is open, and ends a stream that an outage has left behind.
func (s *shared) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.node.Gap():
		case <-time.After(s.layer.Limits.SessionIdle / 2):
		}
		record, err := s.node.Store.Get(ctx, s.key, fieldHolder)
		if err == nil && record[fieldHolder] != s.node.ID {
			s.feed.release()
			return
		}
		_ = s.put(ctx, nil)
	}
}

// subscribe writes the record first, so that a new holder finds the URI there.
func (s *shared) subscribe(ctx context.Context, uri string) error {
	old, err := s.set(ctx, fieldURI+uri, "1")
	if err != nil {
		return err
	}
	if err = s.atHolder(ctx, opSubscribe, []byte(uri)); err != nil && old == "" {
		_, _ = s.set(context.WithoutCancel(ctx), fieldURI+uri, "")
	}
	return err
}

func (s *shared) unsubscribe(ctx context.Context, uri string) error {
	if _, err := s.set(ctx, fieldURI+uri, ""); err != nil {
		return err
	}
	return s.atHolder(ctx, opUnsubscribe, []byte(uri))
}

// atHolder has the holder carry out an order, and takes over from one that cannot.
func (s *shared) atHolder(ctx context.Context, op string, argument []byte) error {
	for tried := ""; ; { // the role may move on while the order is on its way
		record, _ := s.node.Store.Get(ctx, s.key, fieldHolder)
		holder := record[fieldHolder]
		if holder == "" || holder == s.node.ID || holder == tried {
			break
		}
		tried = holder
		var failure *protocol.Error
		err := s.node.Call(ctx, holder, topicSession, s.order(op, argument), func(reply []byte) error { return rawjson.Unmarshal(reply, &failure) })
		if failure != nil {
			return failure
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
	}
	if err := s.hold(ctx); err != nil {
		return err
	}
	return s.obey(op, argument)
}

// Send sends a message on the session's GET stream, wherever that is.
func (s *shared) Send(message []byte) error { return s.atHolder(context.Background(), opSend, message) }
