package replica

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

const (
	packetVersion = 1
	packetLife    = time.Hour // leaves room for clocks that disagree
	pieceSize     = 1 << 20   // of a packet's body, well within what a Redis subscriber may have queued
	backlogBytes  = 128 << 20

	probeEvery = 2 * time.Second
	silence    = 10 * time.Second // after which each end takes the other for dead
	rejoinWait = time.Second      // for a replica that is only reconnecting
)

// A Handler serves another replica's call. Each message given to reply reaches the caller, in order.
// ctx ends when the caller gives up or dies.
type Handler func(ctx context.Context, request []byte, reply func([]byte) error) error

// ErrRemote marks an error that another replica's Handler returned.
var ErrRemote = errors.New("the replica refused")

// A packet is a line of JSON, then a sealed body.
type packet struct {
	Version int    `json:"v"`
	From    string `json:"from"`
	Call    int64  `json:"call"`
	Kind    string `json:"kind"`
	Topic   string `json:"topic,omitempty"`
	Seq     int    `json:"seq,omitempty"`  // counts the pieces of each direction from 1
	More    bool   `json:"more,omitempty"` // the message goes on in the next piece

	body string
}

// The kinds of packet. The caller sends the first four.
const (
	kindRequest = "request"
	kindTell    = "tell" // a request that gets no reply
	kindProbe   = "probe"
	kindStop    = "stop"

	kindReply   = "reply"
	kindEnd     = "end" // its body is the Handler's error, if any
	kindAlive   = "alive"
	kindUnknown = "unknown"
)

func (p *packet) binding() []byte {
	return fmt.Appendf(nil, "packet %s %d %s %s %d %t", p.From, p.Call, p.Kind, p.Topic, p.Seq, p.More)
}

// Handle implements Set.
func (g *Group) Handle(topic string, h Handler) { g.handlers.Store(topic, h) }

// send cuts a message into packets, and counts them in p.Seq.
func (g *Group) send(ctx context.Context, to string, p *packet, message []byte) error {
	for first := true; first || len(message) > 0; first = false {
		piece := message[:min(len(message), pieceSize)]
		message = message[len(piece):]
		p.Seq, p.More = p.Seq+1, len(message) > 0
		if err := g.post(ctx, to, *p, piece); err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) post(ctx context.Context, to string, p packet, body []byte) error {
	p.Version, p.From = packetVersion, g.ID
	line, _ := rawjson.Marshal(&p) // it holds nothing that could fail
	if p.Seq > 0 {
		line = append(append(line, '\n'), g.Seal(body, p.binding(), time.Now().Add(packetLife))...)
	}
	err := g.backplane.Send(ctx, to, line)
	for start := time.Now(); errors.Is(err, subscriptions.ErrGone) && p.Seq > 0 && time.Since(start) < rejoinWait && ctx.Err() == nil; {
		time.Sleep(rejoinWait / 8)
		err = g.backplane.Send(ctx, to, line)
	}
	return err
}

// signal sends a packet with no body, without waiting. It may be lost.
func (g *Group) signal(to string, id int64, kind string) {
	go func() { _ = g.post(context.Background(), to, packet{Call: id, Kind: kind}, nil) }()
}

// Tell runs a topic's Handler on one replica or, if to is empty, on all the others, and does not wait for it.
func (g *Group) Tell(ctx context.Context, to, topic string, request []byte) error {
	return g.send(ctx, to, &packet{Call: g.lastCall.Add(1), Kind: kindTell, Topic: topic}, request)
}

// Call runs a topic's Handler on another replica, at most once, and gives receive each reply.
func (g *Group) Call(ctx context.Context, to, topic string, request []byte, receive func([]byte) error) error {
	id := g.lastCall.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	replies := newInbox(cancel)
	defer replies.timer.Stop()
	g.calls.Store(id, replies)
	defer g.calls.Delete(id)
	go g.probe(ctx, to, id, cancel)

	err := g.send(ctx, to, &packet{Call: id, Kind: kindRequest, Topic: topic}, request)
	for err == nil {
		var kind string
		var message []byte
		switch kind, message, err = g.next(ctx, replies); {
		case err != nil:
		case kind == kindEnd && len(message) > 0:
			return fmt.Errorf("%w: %s", ErrRemote, message)
		case kind == kindEnd:
			return nil
		default:
			err = receive(message)
		}
	}
	g.signal(to, id, kindStop)
	return err
}

// probe shows the other end that the caller lives, and learns whether it does.
func (g *Group) probe(ctx context.Context, to string, id int64, fail context.CancelCauseFunc) {
	for misses := 0; misses < 2; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeEvery):
		}
		if misses++; !errors.Is(g.post(ctx, to, packet{Call: id, Kind: kindProbe}, nil), subscriptions.ErrGone) {
			misses = 0
		}
	}
	fail(subscriptions.ErrGone)
}

// receive must not wait: it runs on the Backplane's one reader.
func (g *Group) receive(message []byte) {
	line, body, _ := bytes.Cut(message, []byte("\n"))
	p := packet{body: string(body)}
	if rawjson.Unmarshal(line, &p) != nil || p.Version != packetVersion || p.From == g.ID {
		return
	}
	switch p.Kind {
	case kindRequest, kindTell, kindProbe, kindStop:
		g.receiveAsServer(p)
	default:
		if replies, ok := g.calls.Load(p.Call); ok {
			replies.(*inbox).put(p)
		}
	}
}

func (g *Group) receiveAsServer(p packet) {
	key := p.From + strconv.FormatInt(p.Call, 10)
	if found, ok := g.served.Load(key); ok {
		if found.(*inbox).put(p) && p.Kind == kindProbe {
			g.signal(p.From, p.Call, kindAlive)
			return
		}
	} else if p.Seq == 1 {
		ctx, cancel := context.WithCancelCause(context.Background())
		requests := newInbox(cancel)
		g.served.Store(key, requests)
		requests.put(p)
		go func() {
			g.serve(ctx, p, requests)
			requests.close()
			cancel(nil)
			time.AfterFunc(silence, func() { g.served.Delete(key) }) // a repeat of the request must find it
		}()
	}
	if p.Kind == kindProbe {
		g.signal(p.From, p.Call, kindUnknown)
	}
}

func (g *Group) serve(ctx context.Context, first packet, requests *inbox) {
	var mu sync.Mutex
	out := packet{Call: first.Call}
	reply := func(kind string, message []byte) error {
		mu.Lock()
		defer mu.Unlock()
		out.Kind = kind
		return g.send(ctx, first.From, &out, message)
	}
	_, request, err := g.next(ctx, requests)
	if err != nil {
		g.config.Logger.Warn("Dropped a message from another replica", "topic", first.Topic, "error", err)
		return
	}
	err = g.dispatch(ctx, first.Topic, request, func(message []byte) error { return reply(kindReply, message) })
	if first.Kind == kindTell {
		return
	}
	var failure []byte
	if err != nil {
		failure = []byte(err.Error())
	}
	_ = reply(kindEnd, failure) // the caller notices the silence
}

func (g *Group) dispatch(ctx context.Context, topic string, request []byte, reply func([]byte) error) (err error) {
	defer call.Recover(&err)
	h, ok := g.handlers.Load(topic)
	if !ok {
		return fmt.Errorf("nothing here serves %q", topic)
	}
	return h.(Handler)(ctx, request, reply)
}

// next joins and opens the packets of one message.
func (g *Group) next(ctx context.Context, from *inbox) (kind string, message []byte, err error) {
	for {
		p, err := from.take(ctx)
		if err != nil {
			return "", nil, err
		}
		piece, err := g.Open(ctx, p.body, p.binding())
		if err != nil {
			return "", nil, fmt.Errorf("opening a replica's message: %w", err)
		}
		if message = append(message, piece...); !p.More {
			return p.Kind, message, nil
		}
	}
}
