package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// In 2025-11-25 it is the client that asks for a task, by augmenting its call.
const (
	methodTaskResult = "tasks/result"
	methodListTasks  = "tasks/list"
	metaRelatedTask  = "io.modelcontextprotocol/related-task"
)

// maxTaskToolBytes bounds the names in taskTools. What it forgets is learnt again when a call needs it.
const maxTaskToolBytes = 1 << 20

// taskTools remembers which tools of a session run only as tasks.
type taskTools struct {
	mu       sync.Mutex
	required map[string]bool
	size     int
}

// newTaskTools returns nil unless the result of initialize allows augmented calls.
func newTaskTools(initialized []byte) *taskTools {
	if rawjson.IsAbsent(rawjson.Lookup(initialized, "capabilities", "tasks", "requests", "tools", "call")) {
		return nil
	}
	return &taskTools{required: map[string]bool{}}
}

// learn reads a result of tools/list.
func (t *taskTools) learn(result []byte) {
	var listed struct {
		Tools []struct {
			Name      string          `json:"name"`
			Execution json.RawMessage `json:"execution"`
		} `json:"tools"`
	}
	_ = rawjson.Unmarshal(result, &listed) // whoever asked for the list judges it
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.size > maxTaskToolBytes {
		t.required, t.size = map[string]bool{}, 0
	}
	for _, tool := range listed.Tools {
		if rawjson.TextAt(tool.Execution, "taskSupport") != "required" {
			delete(t.required, tool.Name)
		} else if !t.required[tool.Name] {
			t.required[tool.Name], t.size = true, t.size+len(tool.Name)
		}
	}
}

func (t *taskTools) has(name string) bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.required[name]
}

// deliverAsListed is deliver, but runs a tool as a task if it must be one. A caller's own "task" is left to the caller.
func (c *Client) deliverAsListed(ctx context.Context, r *request) (json.RawMessage, error) {
	known := c.sessionFor(r).taskTools
	if known == nil || r.method != protocol.MethodCallTool || rawjson.Lookup(r.params, "task") != nil {
		result, err := c.deliver(ctx, r)
		if known = c.sessionFor(r).taskTools; known != nil && err == nil && r.method == protocol.MethodListTools {
			known.learn(result)
		}
		return result, err
	}
	augmented, send, otherwise := known.has(r.name), c.deliver, c.runAsTask
	if augmented {
		send, otherwise = otherwise, send
	}
	result, err := send(ctx, r)
	if refusedItsForm(result, err) && c.relearn(ctx, r.name) && c.sessionFor(r).taskTools.has(r.name) != augmented {
		return otherwise(ctx, r)
	}
	return result, err
}

// refusedItsForm reports whether a call may have been turned away for being augmented, or for not being so.
func refusedItsForm(result []byte, err error) bool {
	if err != nil {
		return codeOf(err) == protocol.CodeMethodNotFound && errors.Is(err, ErrNotRun)
	}
	// The TypeScript SDK makes a tool's failure of that error.
	return bytes.Contains(result[:min(len(result), 1024)], []byte("requires task augmentation")) && string(rawjson.Lookup(result, "isError")) == "true"
}

// runAsTask sends a call augmented, and returns the result of its task.
func (c *Client) runAsTask(ctx context.Context, r *request) (result json.RawMessage, err error) {
	call := &exchange{ctx: ctx, request: r, session: c.sessionFor(r)}
	c.exchanges.addTask(call, "")
	augmented := *r
	augmented.task = call
	f := c.newFollower(&augmented)
	defer func() {
		if err == nil || f.over || errors.Is(err, ErrNotRun) || f.id == "" && asError(err).Answered() {
			c.exchanges.remove(call)
		} else {
			c.exchanges.abandon(call, f.cancelled)
		}
	}()
	result, err = c.deliver(ctx, &augmented)
	created := rawjson.Lookup(result, "task")
	if err != nil || rawjson.IsAbsent(created) { // a server may run the call as a plain one
		return result, err
	}
	task := new(augmentedTask)
	if err := unmarshal(created, task); err != nil {
		return nil, malformed(err)
	}
	f.id = task.ID
	c.exchanges.addTask(call, f.id)
	return f.follow(ctx, func() (*protocol.Task, error) { return f.awaitResult(ctx, task) })
}

// An augmentedTask is a task as 2025-11-25 writes it.
type augmentedTask struct {
	protocol.Task
	PollInterval float64 `json:"pollInterval"`
}

// awaitResult polls a task while it works, and otherwise waits on tasks/result, which also brings its questions.
func (f *follower) awaitResult(ctx context.Context, task *augmentedTask) (*protocol.Task, error) {
	for task.Status != protocol.TaskCancelled {
		if task.Status == protocol.TaskWorking || task.Status == protocol.TaskInputRequired {
			f.report(task.StatusMessage, nil)
		}
		if task.Status != protocol.TaskWorking {
			var result json.RawMessage
			err := f.doWithRetries(ctx, methodTaskResult, nil, &result)
			if err == nil {
				return &protocol.Task{Status: protocol.TaskCompleted, Result: result}, nil
			}
			if e := asError(err); e.Answered() && e.Status < http.StatusBadRequest {
				return &protocol.Task{Status: protocol.TaskFailed, Error: &protocol.Error{Code: e.Code, Message: e.Message, Data: e.Data}}, nil
			}
			if task.Status != protocol.TaskInputRequired || !errors.Is(err, context.DeadlineExceeded) && !isTransient(err) {
				return nil, err
			}
			// It may have gone back to work for longer than one request can wait.
		}
		task.PollIntervalMillis = int64(min(task.PollInterval, float64(maxPollInterval.Milliseconds())))
		if err := f.client.pause(ctx, pollInterval(&task.Task)); err != nil {
			return nil, err
		}
		task.StatusMessage = ""
		if err := f.doWithRetries(ctx, protocol.MethodGetTask, nil, task); err != nil {
			return nil, err
		}
	}
	return &task.Task, nil
}
