// Package webtest serves HTTP in memory, so that a test reaches no network and can run under synctest.
package webtest

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
)

// Serve runs web until the test ends. The client that it returns reaches web whatever host a URL names.
func Serve(t testing.TB, web *http.Server) *http.Client {
	l := &listener{conns: make(chan net.Conn)}
	l.open, l.close = context.WithCancel(context.Background())
	go func() { _ = web.Serve(l) }()
	transport := &http.Transport{DialContext: l.dial}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		_ = web.Close()
	})
	return &http.Client{Transport: hangingUp{transport}}
}

// hangingUp drops a connection whose body is closed early. Go 1.27 would first wait for
// the rest, behind a mutex that a pending read holds, and synctest's clock would stop.
type hangingUp struct{ *http.Transport }

func (t hangingUp) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	response, err := t.Transport.RoundTrip(r.WithContext(ctx))
	if err != nil || response.Body == http.NoBody {
		cancel()
		return response, err
	}
	response.Body = cancelledOnClose{response.Body, cancel}
	return response, nil
}

type cancelledOnClose struct {
	io.Reader
	cancel context.CancelFunc
}

func (b cancelledOnClose) Close() error {
	b.cancel()
	return nil
}

type listener struct {
	conns chan net.Conn
	open  context.Context
	close context.CancelFunc
}

func (l *listener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.close()
	return nil
}

func (*listener) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }
