package main

import (
	"bufio"
	"bytes"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/launch"
)

func serve(config launch.Config, create func() handler) error {
	if config.Addr == "" {
		return serveStdio(create())
	}
	return http.ListenAndServe(config.Addr, endpoint{create(), config.Handshake})
}

func serveStdio(handle handler) error {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(make([]byte, 64<<10), 16<<20)
	var out bytes.Buffer
	for lines.Scan() {
		if err := handle(&out, lines.Bytes()); err != nil {
			return err
		}
		if _, err := out.WriteTo(os.Stdout); err != nil {
			return err
		}
	}
	return lines.Err()
}

type endpoint struct {
	handle    handler
	handshake bool
}

type buffers struct{ in, out bytes.Buffer }

var (
	spare      = sync.Pool{New: func() any { return new(buffers) }}
	initialize = constant([]byte(`{"protocolVersion":"2025-11-25"}`))
)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Mcp-Method") == "subscriptions/listen" {
		listen(w, r)
		return
	}
	b := spare.Get().(*buffers)
	defer spare.Put(b)
	b.in.Reset()
	b.out.Reset()
	if _, err := b.in.ReadFrom(r.Body); err != nil {
		return
	}

	handle := e.handle
	switch {
	case e.handshake && r.Header.Get("Mcp-Session-Id") == "":
		w.Header().Set("Mcp-Session-Id", "floor")
		handle = initialize
	case e.handshake && bytes.HasSuffix(b.in.Bytes(), []byte(`"notifications/initialized"}`)):
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if err := handle(&b.out, b.in.Bytes()); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(b.out.Len()))
	_, _ = b.out.WriteTo(w) // the client has gone
}
