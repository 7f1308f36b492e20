package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/internal/handle"
)

const (
	toolName        = "answer_question"
	toolDescription = "Gives the user's answer to a question that another tool returned, and returns that tool's result. Ask the user; never answer for them."
)

var inputSchema = handwritten.MustCompile(`{"type":"object","properties":{
	"handle":{"type":"string","description":"The handle that came with the question."},
	"answer":{"type":"object","description":"The user's answer, with the fields of the question's form.","additionalProperties":true},
	"action":{"type":"string","enum":["accept","decline","cancel"],"description":"decline if the user says no, and cancel if they will not answer. The default is accept."}
},"required":["handle"],"additionalProperties":false}`)

type arguments struct {
	Handle string                `json:"handle"`
	Answer json.RawMessage       `json:"answer,omitempty"`
	Action protocol.ElicitAction `json:"action,omitempty"`
}

var (
	errUnknown  = server.Errorf("That handle is unknown or has expired: use the one that came with the question, or tell the user that the call did not finish.")
	errAnswered = server.Errorf("That question is no longer open, so do not answer it again: the call may have taken effect.")
)

// resultOf returns a question as a tool's result. It is an error, so that nothing takes it for success or holds it against an output schema.
func resultOf(id string, form *protocol.ElicitParams) *protocol.CallToolResult {
	text := fmt.Sprintf("The call has not failed. It is waiting for the user's answer to this question:\n\n%s\n\n"+
		"Ask the user, and do not answer for them. Then call %s with the handle %s and their answer, or with the action decline. "+
		"Do not repeat the call. The answer must fit this form: %s", form.Message, toolName, id, cmp.Or(string(form.Schema), "{}"))
	return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: text}}, IsError: true}
}

func (q *questions) answer(ctx *server.Context, in arguments) (*protocol.CallToolResult, error) {
	id := handle.Clean(in.Handle)
	record, err := q.kept.Get(ctx, id, fieldReplica, fieldForm)
	if errors.Is(err, handle.ErrUnknown) {
		return nil, errUnknown
	} else if err != nil {
		return nil, err
	}
	answer, err := in.checked(record[fieldForm])
	if err != nil {
		return nil, err
	}
	for d := (delivery{Handle: id, Answer: answer}); ; {
		last, err := q.deliver(ctx, strings.TrimPrefix(record[fieldReplica], "="), d)
		switch {
		case err != nil:
			return nil, err
		case last.Failure != nil: // which must not look as if this call had been turned away
			return nil, server.Errorf("%s", last.Failure.Message)
		case last.Result != nil:
			return decodeResult(last.Result)
		}
		for id = range last.Question {
			if form, ok := last.Question[id].(*protocol.ElicitParams); ok && form.URL == "" {
				return resultOf(id, form), nil
			}
		}
		answers, err := ctx.Ask(last.Question) // the host can answer this one itself
		if d = (delivery{Handle: id, Answer: answers[id]}); err != nil {
			failure, _ := server.Explain(ctx, err)
			d.Failure = cmp.Or(failure.Message, "The client could not answer.")
		}
	}
}

// checked returns the answer as a host would have sent it. After an error the question is still open.
func (in arguments) checked(form string) (json.RawMessage, error) {
	result := protocol.ElicitResult{Action: cmp.Or(in.Action, protocol.ElicitAccept)}
	if result.Action != protocol.ElicitAccept {
		return rawjson.Marshal(&result)
	}
	result.Content = json.RawMessage(cmp.Or(string(in.Answer), "{}"))
	if document, err := handwritten.Compile(form); err == nil { // or else the handler judges it
		if result.Content, err = document.Conform(result.Content); err != nil {
			return nil, server.Errorf("The answer does not fit the form. The question is still open, so call %s again.\n%w", toolName, err)
		}
	}
	return rawjson.Marshal(&result)
}

// deliver passes on what the call sends, and returns its next question or its end.
func (q *questions) deliver(ctx *server.Context, replica string, d delivery) (last *step, err error) {
	request, err := rawjson.Marshal(&d)
	if err != nil {
		return nil, err
	}
	receive := func(message []byte) error {
		s := new(step)
		switch err := rawjson.Unmarshal(message, s); {
		case err != nil:
			return err
		case s.Progress != nil:
			ctx.ReportProgress(s.Progress.Progress, s.Progress.Total, s.Progress.Message)
		case s.Notice != nil:
			ctx.Notify(s.Notice.Method, s.Notice.Params)
		default:
			last = s
		}
		return nil
	}
	if err = q.relay.Call(ctx, replica, request, receive); last != nil {
		return last, nil
	}
	if record, _ := q.kept.Get(ctx, d.Handle, fieldEnd); record[fieldEnd] != "" && receive([]byte(record[fieldEnd])) == nil {
		if last.Failure != nil {
			last.Failure.Message = "The call that asked was stopped before it got this answer. " + last.Failure.Message
		}
		return last, nil
	}
	return nil, cmp.Or(err, errAnswered)
}

func decodeResult(encoded json.RawMessage) (*protocol.CallToolResult, error) {
	raw, err := protocol.NewRawResult(encoded)
	if err != nil {
		return nil, err
	}
	result := &protocol.CallToolResult{Meta: raw.Meta}
	delete(result.Meta, protocol.MetaServerInfo)
	return result, raw.Decode(result)
}
