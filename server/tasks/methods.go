package tasks

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

type taskParams struct {
	ID      string                     `json:"taskId"`
	Answers map[string]json.RawMessage `json:"inputResponses,omitempty"`
}

// get does not decode a task that has completed, whose result may be large.
func (m *manager) get(ctx *server.Context, params taskParams) (protocol.Result, error) {
	record, err := m.load(ctx, params.ID)
	if err != nil {
		return nil, err
	}
	const opening = `{"taskId":`
	if rest, ended := strings.CutPrefix(record[fieldFinal], opening+`""`); ended && strings.HasPrefix(rest, `,"status":"completed"`) {
		return protocol.NewRawResult(rawjson.Compact(append(rawjson.Quote([]byte(opening), params.ID), rest...)))
	}
	return m.taskOf(ctx, params.ID, record)
}

// update takes only answers to the questions that are open.
func (m *manager) update(ctx *server.Context, params taskParams) error {
	task, err := m.describe(ctx, params.ID)
	if err != nil {
		return err
	}
	for key := range task.Questions {
		if answer := string(params.Answers[key]); answer != "" && answer != "null" {
			if err := m.post(ctx, params.ID, fieldAnswer+key, answer); err != nil {
				return err
			}
		}
	}
	return nil
}

// cancel returns once the process that runs the task has heard of it, or the task has ended.
func (m *manager) cancel(ctx *server.Context, params taskParams) error {
	giveUp := time.Now().Add(heartbeat + time.Second) // if the mail is lost, the process hears at its next heartbeat
	for wait := time.Millisecond; time.Now().Before(giveUp); wait = min(2*wait, retryEvery) {
		record, err := m.load(ctx, params.ID)
		if err == nil && record[fieldCancel] == "" {
			err = m.post(ctx, params.ID, fieldCancel, "1")
		}
		if _, here := m.running.Load(params.ID); here || err != nil || record[fieldHeard] != "" || record[fieldFinal] != "" {
			return err
		}
		if final, _ := m.failIfOrphaned(ctx, params.ID, record[fieldState]); final != "" {
			return nil
		}
		time.Sleep(wait)
	}
	return m.unavailable(ctx, errors.New("the process of a task has not heard of its cancellation"))
}

// post leaves something for the process that runs the task.
func (m *manager) post(ctx *server.Context, id, field, value string) error {
	if _, err := m.server.Store().Add(ctx, recordKey(id), field, value); err != nil {
		return m.unavailable(ctx, err)
	}
	if r, here := m.running.Load(id); here {
		r.(*run).startTending()
	}
	m.server.Publish(subscriptions.Event{Kind: kindMail, Key: id})
	return nil
}
