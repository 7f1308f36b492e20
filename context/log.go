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

// logLevels has the protocol's level for each step of two in slog's, which leave room for syslog's extra ones.
var logLevels = []protocol.LogLevel{
	protocol.LogDebug, protocol.LogInfo, protocol.LogNotice, protocol.LogWarning, protocol.LogWarning, protocol.LogError, protocol.LogError,
	protocol.LogCritical, protocol.LogCritical, protocol.LogAlert, protocol.LogAlert, protocol.LogEmergency,
}

func logLevel(level slog.Level) protocol.LogLevel { return logLevels[(min(max(level, -1), 20)+2)/2] }
