//go:build unix

package soak_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

// A link carries one peer's messages, and gives what comes back to its hear method.
type link interface {
	request(*entry, request)
	tell(line string) // sends a notification or an answer
	joined()          // follows the handshake
	finish()          // ends the connection in good order
}

var dialers = map[string]func(*peer) link{"pipe": dialPipe, "http": dialHTTP, "sse": dialSSE}

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

// A duplex is a link on which every reply shares one stream.
type duplex struct {
	peer  *peer
	write func(line string)
	end   func()
}

func (d duplex) request(e *entry, r request) { d.write(r.spell(d.peer.revision, e.id)) }
func (d duplex) tell(line string)            { d.write(line) }
func (d duplex) joined()                     { d.write(initialized) }
func (d duplex) finish()                     { d.end() }

func dialPipe(p *peer) link {
	serverIn, in := osPipe()
	out, serverOut := osPipe()
	serving, stop := context.WithCancel(context.Background())
	context.AfterFunc(p.ctx, func() {
		in.Close()
		out.Close()
		time.AfterFunc(20*time.Millisecond, stop) // Serve would give a silent handler its whole WriteTimeout
	})
	p.workers.Go(func() {
		if err := p.server.Serve(serving, serverIn, serverOut); err != nil {
			p.faultf("Serve: %v", err)
		}
	})
	p.workers.Go(func() {
		defer close(p.ended)
		eachLine(pacedReader{out, p}, "", p.hear)
	})
	return duplex{p, func(line string) { _, _ = io.WriteString(in, line+"\n") }, func() { in.Close() }}
}

func osPipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		panic(err)
	}
	return r, w
}

func dialSSE(p *peer) link {
	stream, hangUp := context.WithCancel(p.ctx)
	endpoints := make(chan string, 1)
	p.workers.Go(func() {
		defer close(p.ended)
		p.read(p.fetch(stream, http.MethodGet, "/sse", http.Header{}, ""), func(text string) {
			if strings.HasPrefix(text, "/") {
				endpoints <- text
			} else {
				p.hear(text)
			}
		})
	})
	endpoint, open := await(p, endpoints, nil, "the endpoint event")
	return duplex{p, func(line string) {
		if open {
			p.read(p.fetch(stream, http.MethodPost, endpoint, request{}.header(p.revision, ""), line), p.hear)
		}
	}, hangUp}
}

// A streamable is a link on which each request has a response of its own.
type streamable struct {
	*peer
	sessionMu sync.Mutex
	session   string
}

func dialHTTP(p *peer) link { return &streamable{peer: p} }

func (s *streamable) header(r request) http.Header {
	s.sessionMu.Lock()
	defer s.sessionMu.Unlock()
	return r.header(s.revision, s.session)
}

func (s *streamable) request(e *entry, r request) {
	ctx, hangUp := context.WithCancel(s.ctx)
	e.hangUp = hangUp
	s.workers.Go(func() {
		defer close(e.over)
		defer hangUp()
		response := s.fetch(ctx, http.MethodPost, "/mcp", s.header(r), r.spell(s.revision, e.id))
		if response != nil && response.Header.Get(sessionHeader) != "" {
			s.sessionMu.Lock()
			s.session = response.Header.Get(sessionHeader)
			s.sessionMu.Unlock()
		}
		s.read(response, s.hear)
	})
}

func (s *streamable) tell(line string) {
	s.read(s.fetch(s.ctx, http.MethodPost, "/mcp", s.header(request{}), line), s.hear)
}

func (s *streamable) joined() {
	s.tell(initialized)
	standing := s.fetch(s.ctx, http.MethodGet, "/mcp", s.header(request{}), "")
	s.workers.Go(func() { s.read(standing, s.hear) })
}

var unpooled = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// finish deletes the session even of a client that dropped its connections, as a day of idleness would.
func (s *streamable) finish() {
	if s.revision.Modern() {
		return
	}
	response, err := fetch(context.Background(), unpooled, http.MethodDelete, s.url+"/mcp", s.header(request{}), nil)
	if err != nil {
		s.faultf("deleting the session: %v", err)
	}
	s.read(response, s.hear)
}

// fetch returns nil if there is no response.
func (p *peer) fetch(ctx context.Context, method, path string, header http.Header, body string) *http.Response {
	response, err := fetch(ctx, p.web, method, p.url+path, header, strings.NewReader(body))
	if err != nil && ctx.Err() == nil && p.ctx.Err() == nil {
		p.faultf("%s %s: %v", method, path, err)
	}
	return response
}

func (p *peer) read(response *http.Response, hear func(string)) {
	if response != nil {
		eachMessage(response, pacedReader{response.Body, p}, hear)
	}
}
