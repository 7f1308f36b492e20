package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
	"github.com/mcpfunc/mcpfunc/transport"
)

// terms are what a session's requests would carry themselves if they were modern. They are replaced, never changed.
type terms struct {
	Revision protocol.Revision `json:"revision"`
	Client   call.Client       `json:"client"`
	LogLevel protocol.LogLevel `json:"logLevel,omitempty"`
}

// readInitialize settles on the client's revision, or on the newest that has a handshake.
func (e *exchange) readInitialize(params []byte) *call.Refusal {
	var asked struct {
		Revision     protocol.Revision `json:"protocolVersion"`
		Capabilities json.RawMessage   `json:"capabilities"`
		Info         json.RawMessage   `json:"clientInfo"`
	}
	if rawjson.Unmarshal(params, &asked) != nil || asked.Revision == "" {
		return badRequest(protocol.CodeInvalidParams, "Invalid params: initialize needs a protocolVersion, as a string")
	}
	if e.Revision = asked.Revision; !e.Revision.Supported() || e.Revision.Modern() {
		e.Revision = protocol.LatestHandshake
	}
	e.client = call.Client{Info: bytes.Clone(asked.Info), Capabilities: bytes.Clone(asked.Capabilities)}
	return checkClient(&e.client)
}

func (c *conn) initialize(ctx context.Context, round *call.Round) (protocol.Result, error) {
	if !c.begin(&terms{Revision: round.Revision, Client: *round.Client}) {
		return nil, protocol.Errorf(protocol.CodeInvalidRequest, "Invalid request: the session is initialized already")
	}
	c.feed.collect()
	if c.shared != nil {
		if err := c.shared.create(ctx); err != nil {
			c.Close()
			return nil, err
		}
	}
	if c.session != nil {
		c.layer.keep(ctx, c.session)
	}
	offer := c.layer.Core.Describe()
	return &protocol.InitializeResult{
		Revision: round.Revision, Capabilities: offer.Capabilities, ServerInfo: c.layer.Info, Instructions: offer.Instructions,
	}, nil
}

// begin makes the conn a session, unless it is one or has closed.
func (c *conn) begin(t *terms) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.feed != nil || c.closed {
		return false
	}
	c.feed = newFeed(c.layer)
	c.terms.Store(t)
	return true
}

// afterInitialize starts a pipe's notifications, which must not overtake the reply.
func (c *conn) afterInitialize() {
	if c.pipe == nil || c.terms.Load() == nil || c.feed.isPumping() {
		return
	}
	c.streams.add(1)
	ctx, stop := c.feed.claim(c.pipe.ctx, c.pipe.out)
	go func() {
		defer c.streams.add(-1)
		defer stop()
		c.pump(ctx, c.pipe.request, c.pipe.out)
	}()
}

func (c *conn) setLogLevel(ctx context.Context, params []byte) error {
	level, failure := readLogLevel(rawjson.Lookup(params, "level"))
	if failure != nil {
		return failure
	}
	changed := *c.terms.Load()
	changed.LogLevel = level
	c.terms.Store(&changed)
	if c.shared == nil {
		return nil
	}
	_, err := c.shared.set(ctx, fieldTerms, encodeTerms(&changed))
	return err
}

func (c *conn) subscribe(ctx context.Context, uri string) error {
	if c.shared != nil {
		return c.shared.subscribe(ctx, uri)
	}
	return c.feed.add(uri)
}

func (c *conn) unsubscribe(ctx context.Context, uri string) error {
	if c.shared != nil {
		return c.shared.unsubscribe(ctx, uri)
	}
	c.feed.remove(uri)
	return nil
}

func (c *conn) offer(event subscriptions.Event) {
	switch {
	case c.shared != nil:
		_ = c.shared.atHolder(context.Background(), opOffer, []byte(string(event.Kind)+" "+event.Key)) // after an outage it is cued
	case c.terms.Load() != nil:
		c.feed.subscriber.Offer(event)
	}
}

// standing returns the stream that belongs to no request.
func (c *conn) standing() transport.Sender {
	if c.shared != nil {
		return c.shared
	}
	return c.feed
}

// nextQuestion returns an id that tells any replica which one is waiting for the answer.
func (l *Layer) nextQuestion() protocol.ID {
	number := l.lastQuestion.Add(1)
	if l.Node.Alone() {
		return protocol.IntID(number)
	}
	return protocol.StringID(l.Node.Name(strconv.FormatInt(number, 10)))
}

// askByRequest sends a question as a request of the server's own, and waits for the response.
func (e *exchange) askByRequest(ctx context.Context, q protocol.Question) (json.RawMessage, error) {
	c, id := e.conn, e.conn.layer.nextQuestion()
	response := make(chan *jsonrpc.Message, 1)
	defer c.expect(id, response)()
	var to transport.Sender = e
	err := e.request(to, id, q.Method(), q)
	if errors.Is(err, transport.ErrCannotStream) {
		to = c.standing()
		err = e.request(to, id, q.Method(), q)
	}
	if err != nil {
		return nil, &call.Public{Message: "The question could not be sent: the client has no stream open that can carry it.", Cause: err}
	}
	select {
	case m := <-response:
		return answerIn(m)
	case <-c.deaf:
		if len(response) > 0 {
			return answerIn(<-response)
		}
		return nil, call.ErrGone
	case <-ctx.Done():
		withdrawal := &protocol.CancelledParams{RequestID: id}
		if e.request(to, protocol.ID{}, protocol.NotificationCancelled, withdrawal) != nil {
			_ = e.request(c.standing(), protocol.ID{}, protocol.NotificationCancelled, withdrawal)
		}
		return nil, context.Cause(ctx)
	}
}

func answerIn(m *jsonrpc.Message) (json.RawMessage, error) {
	if m.Error != nil {
		return nil, call.Publicf("The client could not answer: %.200s", m.Error.Message)
	}
	return m.Result, nil
}

func (c *conn) expect(id protocol.ID, response chan<- *jsonrpc.Message) (forget func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.asked == nil {
		c.asked = map[protocol.ID]chan<- *jsonrpc.Message{}
	}
	c.asked[id] = response
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.asked, id)
	}
}
