package server

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/session"
	"github.com/mcpfunc/mcpfunc/transport"
)

// Limits bound what clients can make a server do. A zero field has the default that its comment ends with.
type Limits struct {
	MessageBytes int // of one incoming message; 16 MiB
	Depth        int // of nesting in one incoming message; 512
	PageSize     int // entries in one page of a list; 1,000

	Requests     int // running at once, server-wide; 4,096
	RequestBytes int // of their messages together; 256 MiB

	Listens           int // open at once, server-wide; 100,000
	URIs              int // of one listen or session; 10,000
	SubscriptionBytes int // held for all listens and subscriptions; 512 MiB

	Paused          int           // calls that wait for an answer; 10,000
	PausedBytes     int           // of their messages together; 256 MiB
	PausedPerCaller int           // of one verified caller; 100
	Question        time.Duration // to answer one question; 10 minutes

	Sessions    int           // handshake sessions over HTTP; 100,000
	SessionIdle time.Duration // until an unused one ends; 24 hours
	ReplayBytes int           // of events kept for clients that resume a stream; 64 MiB

	WriteTimeout    time.Duration // for a client that has stopped reading; 30 seconds
	ShutdownTimeout time.Duration // for calls to finish when ListenAndServe stops; 10 seconds
}

func (l Limits) check() error {
	for field, value := range reflect.ValueOf(l).Fields() {
		if value.Int() < 0 {
			return fmt.Errorf("WithLimits: %s is negative", field.Name)
		}
	}
	return nil
}

// withDefaults leaves the transports' limits for them to fill in.
func (l Limits) withDefaults() Limits {
	l.PageSize = cmp.Or(l.PageSize, 1000)
	l.Question = cmp.Or(l.Question, 10*time.Minute)
	l.RequestBytes = cmp.Or(l.RequestBytes, 256<<20)
	l.ShutdownTimeout = cmp.Or(l.ShutdownTimeout, 10*time.Second)
	return l
}

func (l Limits) forSessions() session.Limits {
	return session.Limits{
		Requests:          cmp.Or(l.Requests, 4096),
		RequestBytes:      l.RequestBytes,
		Listens:           cmp.Or(l.Listens, 100_000),
		URIs:              cmp.Or(l.URIs, 10_000),
		SubscriptionBytes: cmp.Or(l.SubscriptionBytes, 512<<20),
		Paused:            cmp.Or(l.Paused, 10_000),
		PausedBytes:       cmp.Or(l.PausedBytes, 256<<20),
		PausedPerCaller:   cmp.Or(l.PausedPerCaller, 100),
		Sessions:          cmp.Or(l.Sessions, 100_000),
		SessionIdle:       cmp.Or(l.SessionIdle, 24*time.Hour),
	}
}

func (s *settings) forTransports() transport.Options {
	l := &s.limits
	return transport.Options{
		MessageBytes: l.MessageBytes, Depth: l.Depth, WriteTimeout: l.WriteTimeout, ShutdownTimeout: l.ShutdownTimeout, Logger: s.logger,
	}
}
