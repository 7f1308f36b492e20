package servertest

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A Notification is one that the server sent.
type Notification struct {
	Method string
	Params json.RawMessage
}

// Notifications returns all that have arrived, in order. Those about a request
// arrive before its result. Changes travel apart: see [Client.WaitFor].
func (c *Client) Notifications() []Notification {
	c.record.mu.Lock()
	defer c.record.mu.Unlock()
	return slices.Clone(c.record.all)
}

// Progress returns the reports that have arrived, without their tokens. The
// methods of this package ask for them; those of [client.Client] need [client.OnProgress].
func (c *Client) Progress() []protocol.ProgressParams {
	c.t.Helper()
	reports := paramsOf[protocol.ProgressParams](c, protocol.NotificationProgress)
	for i := range reports {
		reports[i].Token = protocol.ID{}
	}
	return reports
}

// Logs returns what handlers have written to Context.ClientLog, from info up
// unless SetLogLevel says otherwise.
func (c *Client) Logs() []protocol.LogParams {
	c.t.Helper()
	return paramsOf[protocol.LogParams](c, protocol.NotificationLog)
}

func paramsOf[T any](c *Client, method string) (all []T) {
	c.t.Helper()
	for _, n := range c.Notifications() {
		if n.Method == method {
			var params T
			c.must(rawjson.Unmarshal(n.Params, &params))
			all = append(all, params)
		}
	}
	return all
}

// Watch subscribes, for the rest of the test, to changes of the three lists and of these resources.
func (c *Client) Watch(uris ...string) {
	c.t.Helper()
	// Nobody reads the channel, whose events merge: the record gets each notification first.
	_, err := c.Listen(c.t.Context(), protocol.Filter{Tools: true, Prompts: true, Resources: true, URIs: uris})
	c.must(err)
}

// WaitFor returns when a change has arrived that no earlier WaitFor took, and
// stops the test after ten seconds without it. uri is empty for a list. Call
// [Client.Watch] before causing the change, and wait for one change before causing
// an equal one, since the server merges those.
func (c *Client) WaitFor(kind subscriptions.Kind, uri string) {
	c.t.Helper()
	timeout := time.After(patience)
	for {
		found, more := c.record.take(subscriptions.Event{Kind: kind, Key: uri})
		if found {
			return
		}
		select {
		case <-more:
		case <-timeout:
			c.t.Fatalf("servertest: no %s %q came in %v; was Watch called first? These came: %s", kind, uri, patience, c.Notifications())
		}
	}
}

// A record holds the notifications of one connection.
type record struct {
	mu      sync.Mutex
	all     []Notification
	untaken []subscriptions.Event
	arrived chan struct{} // closed and replaced by each add
}

func (r *record) add(method string, params json.RawMessage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	uri, _ := rawjson.Text(rawjson.Lookup(params, "uri"))
	r.all = append(r.all, Notification{method, bytes.Clone(params)})
	r.untaken = append(r.untaken, subscriptions.Event{Kind: subscriptions.Kind(method), Key: uri})
	close(r.arrived)
	r.arrived = make(chan struct{})
}

// take removes the first such event. If there is none, more is closed when it is worth trying again.
func (r *record) take(event subscriptions.Event) (found bool, more <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.Index(r.untaken, event)
	if at >= 0 {
		r.untaken = slices.Delete(r.untaken, at, at+1)
	}
	return at >= 0, r.arrived
}
