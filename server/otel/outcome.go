package otel

import (
	"context"
	"errors"
	"strconv"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/telemetry"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// outcomeOf returns what the caller is about to be told.
func outcomeOf(c *call.Call, result protocol.Result, err error) telemetry.Outcome {
	if err == nil || errors.Is(err, server.ErrInputRequired) {
		return telemetry.Outcome{Result: result}
	}
	if errors.Is(err, context.Canceled) && c.Err() != nil {
		return telemetry.Outcome{Failure: telemetry.Cancelled}
	}
	verdict := c.Judge(err)
	if verdict.AsResult {
		return telemetry.Outcome{Failure: telemetry.ToolError, Message: verdict.Failure.Message}
	}
	return telemetry.Outcome{Code: sentAs(verdict.Failure.Code, c.Peer.Round().Revision), Message: verdict.Failure.Message}
}

// sentAs returns the code that a revision has in place of code, which only its encoder knows.
func sentAs(code protocol.Code, revision protocol.Revision) protocol.Code {
	reply := jsonrpc.For(revision).AppendError(nil, protocol.ID{}, &protocol.Error{Code: code})
	sent, _ := strconv.Atoi(string(rawjson.Lookup(reply, "error", "code")))
	return protocol.Code(sent)
}
