package context

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// ClientLog returns a logger whose handler sends records to the client, at
// or above the level that the client asked for, and none if it did not ask. A
// bare message is sent as a string, and one with attributes as an object.
// The protocol deprecates client logging: prefer the server's own log.
func (c *Context) ClientLog() *slog.Logger { return slog.New(clientHandler{call: c.request.Call}) }

type clientHandler struct {
	call  *call.Call
	steps []func(slog.Handler) slog.Handler // the attributes and groups so far
}

func (h clientHandler) Enabled(_ context.Context, level slog.Level) bool {
	least := h.call.Sender().LogLevel
	return least != "" && logLevel(level).Severity() >= least.Severity()
}

func (h clientHandler) Handle(ctx context.Context, record slog.Record) error {
	data := rawjson.Quote(nil, record.Message)
	if record.NumAttrs() > 0 || len(h.steps) > 0 {
		var line bytes.Buffer
		var format slog.Handler = slog.NewJSONHandler(&line, nil)
		for _, step := range h.steps {
			format = step(format)
		}
		record.Time = time.Time{}
		if err := format.Handle(ctx, record); err != nil {
			return err
		}
		data = line.Bytes()
	}
	h.call.Notify(protocol.NotificationLog, &protocol.LogParams{Level: logLevel(record.Level), Data: data})
	return nil
}

func (h clientHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return h.with(func(next slog.Handler) slog.Handler { return next.WithAttrs(attrs) })
}

func (h clientHandler) WithGroup(name string) slog.Handler {
	return h.with(func(next slog.Handler) slog.Handler { return next.WithGroup(name) })
}

func (h clientHandler) with(step func(slog.Handler) slog.Handler) slog.Handler {
	h.steps = append(slices.Clip(h.steps), step)
	return h
}

// logLevel places syslog's extra levels where slog leaves room for them.
func logLevel(level slog.Level) protocol.LogLevel {
	switch {
	case level < slog.LevelInfo:
		return protocol.LogDebug
	case level < slog.LevelInfo+2:
		return protocol.LogInfo
	case level < slog.LevelWarn:
		return protocol.LogNotice
	case level < slog.LevelError:
		return protocol.LogWarning
	case level < slog.LevelError+4:
		return protocol.LogError
	case level < slog.LevelError+8:
		return protocol.LogCritical
	case level < slog.LevelError+12:
		return protocol.LogAlert
	}
	return protocol.LogEmergency
}
