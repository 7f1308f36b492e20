package tasks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// The fields of a task's record. Only the process that runs it writes the first
// four. Of the rest, the first value to be written stands.
const (
	fieldOwner  = "owner"   // the caller's key without a tenant, after "="
	fieldTenant = "tenant"  // after "="; a task of 0.1.0 has none, and is its owner's in any
	fieldAccess = "access"  // from server.AccessOf
	fieldState  = "state"   // a protocol.Task that has not ended
	fieldFinal  = "final"   // one that has
	fieldCancel = "cancel"  // set once the caller has asked for that
	fieldHeard  = "heard"   // set once its process has seen that
	fieldAnswer = "answer " // and then a question's key
)

// kindMail tells the process that runs a task to read its record.
const kindMail subscriptions.Kind = "tasks/mail"

// recordKey keeps the id, which may be all that protects a task, out of the store.
func recordKey(id string) string {
	sum := sha256.Sum256([]byte(id))
	return protocol.ExtensionTasks + "/v1/" + hex.EncodeToString(sum[:])
}

// leaseKey names the record that lasts only while the task's process renews it.
func leaseKey(id string) string { return recordKey(id) + "/lease" }

func encode(task protocol.Task) (string, error) {
	task.ID = ""
	encoded, err := json.Marshal(task)
	return string(encoded), err
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// unavailable tells the caller to try again, and the log why.
func (m *manager) unavailable(ctx *server.Context, cause error) error {
	m.noise.Do(func() { m.server.Logger().WarnContext(ctx, "Could not use the store of tasks", "error", cause) })
	failure := protocol.Errorf(protocol.CodeInternalError, "The store that the server's replicas share is unavailable just now; try again.")
	return server.Refuse(failure, http.StatusServiceUnavailable, http.Header{"Retry-After": {"1"}})
}

// load returns the fields of one of the caller's tasks.
func (m *manager) load(ctx *server.Context, id string) (map[string]string, error) {
	record, err := m.server.Store().Get(ctx, recordKey(id))
	if err != nil {
		return nil, m.unavailable(ctx, err)
	}
	if len(record) == 0 && !m.server.StoreSettled(ctx) {
		return nil, m.unavailable(ctx, errors.New("it may have lost a task that is still running"))
	}
	if own := ownerFields(ctx.Principal()); record[fieldOwner] != own[fieldOwner] || cmp.Or(record[fieldTenant], own[fieldTenant]) != own[fieldTenant] {
		return nil, server.Errorf("Task %.80q was %w: it is unknown, or has expired.", id, server.ErrNotFound)
	}
	return record, server.CheckAccess(ctx, record[fieldAccess])
}

func ownerFields(caller *server.Principal) map[string]string {
	if caller == nil {
		return map[string]string{fieldOwner: "=", fieldTenant: "="}
	}
	owner := server.Principal{Issuer: caller.Issuer, Subject: caller.Subject, ClientID: caller.ClientID}
	return map[string]string{fieldOwner: "=" + owner.Key(), fieldTenant: "=" + caller.Tenant}
}

// describe returns one of the caller's tasks as it stands.
func (m *manager) describe(ctx *server.Context, id string) (*protocol.Task, error) {
	record, err := m.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return m.taskOf(ctx, id, record)
}

func (m *manager) taskOf(ctx *server.Context, id string, record map[string]string) (_ *protocol.Task, err error) {
	if record[fieldFinal] == "" {
		if record[fieldFinal], err = m.failIfOrphaned(ctx, id, record[fieldState]); err != nil {
			return nil, m.unavailable(ctx, err)
		}
	}
	task, text := new(protocol.Task), record[fieldFinal]
	if text == "" {
		text = record[fieldState]
	}
	if err := json.Unmarshal([]byte(text), task); err != nil {
		return nil, fmt.Errorf("decoding a task: %w", err)
	}
	task.ID = id
	maps.DeleteFunc(task.Questions, func(key string, _ protocol.Question) bool { return record[fieldAnswer+key] != "" })
	if len(task.Questions) > 0 {
		task.Status = protocol.TaskInputRequired
	}
	created, _ := time.Parse(time.RFC3339, task.CreatedAt)
	task.PollIntervalMillis = pollInterval(time.Since(created))
	return task, nil
}

// pollInterval asks for a quick look at a young task, and fewer as it ages.
func pollInterval(age time.Duration) int64 {
	return min(max(age/10, 250*time.Millisecond), 5*time.Second).Milliseconds()
}

// failIfOrphaned returns the final state of a task whose lease has lapsed, or "" if it may still be running.
// A lease also lapses while the store is down, which this process cannot have seen before it began.
func (m *manager) failIfOrphaned(ctx context.Context, id, state string) (string, error) {
	if _, here := m.running.Load(id); here || time.Since(m.began) < 2*heartbeat {
		return "", nil
	}
	if lease, err := m.server.Store().Get(ctx, leaseKey(id)); err != nil || len(lease) > 0 || !m.server.StoreSettled(ctx) {
		return "", err
	}
	var task protocol.Task
	if err := json.Unmarshal([]byte(state), &task); err != nil {
		return "", fmt.Errorf("decoding a task: %w", err)
	}
	task.Error = protocol.Errorf(protocol.CodeInternalError, "The server that was running this task stopped. It was not run again, and may have taken effect.")
	task.Status, task.StatusMessage, task.Questions, task.LastUpdatedAt = protocol.TaskFailed, task.Error.Message, nil, timestamp(time.Now())
	task.Meta = nil
	return m.conclude(ctx, id, task)
}

// conclude records how a task ended, unless that is known, and returns what stands.
func (m *manager) conclude(ctx context.Context, id string, task protocol.Task) (string, error) {
	final, err := encode(task)
	if err != nil {
		return "", err
	}
	earlier, err := m.server.Store().Add(ctx, recordKey(id), fieldFinal, final)
	if err != nil || earlier != "" && earlier != final { // a write that was retried finds itself
		return earlier, err
	}
	m.server.Publish(subscriptions.Event{Kind: protocol.NotificationTask, Key: id})
	return final, nil
}
