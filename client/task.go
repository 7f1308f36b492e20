package client

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	defaultPollInterval = time.Second
	minPollInterval     = 10 * time.Millisecond
	maxPollInterval     = time.Hour
	resendAfter         = 10 * time.Second
	maxPollFailures     = 8 // in a row, which is about half a minute of refused connections
)

// A follower takes one task to its end.
type follower struct {
	client   *Client
	request  *request
	id       string
	answered map[[sha256.Size]byte]bool // a poll may still show a question that has its answer
	untaken  map[string]json.RawMessage // the answers to those that it does show
	sentAt   time.Time
	status   protocol.ProgressParams

	over      bool          // the task has ended at the server
	cancelled chan struct{} // closed once the server has been asked to cancel it
}

// followTask polls the task that a request became, and cancels it if the caller stops waiting.
func (c *Client) followTask(ctx context.Context, r *request, created []byte) error {
	task := new(protocol.Task)
	if err := unmarshal(created, task); err != nil {
		return malformed(err)
	}
	f := c.newFollower(r)
	f.id = task.ID
	result, err := f.follow(ctx, func() (*protocol.Task, error) { return f.await(ctx, task) })
	if err != nil {
		return err
	}
	kind, err := r.decode(result)
	if err == nil && kind != protocol.ResultComplete {
		return fmt.Errorf("the task ended with a result of type %.40q", kind)
	}
	return err
}

func (c *Client) newFollower(r *request) *follower {
	return &follower{client: c, request: r, answered: map[[sha256.Size]byte]bool{}, untaken: map[string]json.RawMessage{}, cancelled: make(chan struct{})}
}

// follow returns the result of the task that await sees to its end, and cancels the task if await fails.
func (f *follower) follow(ctx context.Context, await func() (*protocol.Task, error)) (json.RawMessage, error) {
	f.client.followers.Store(f, nil)
	task, err := await()
	if _, ours := f.client.followers.LoadAndDelete(f); !ours { // Close has cancelled it
		return nil, ErrClosed
	}
	if err != nil {
		f.cancel(ctx)
		return nil, mayHaveRun(err)
	}
	switch f.over = true; {
	case task.Status == protocol.TaskCancelled:
		return nil, fmt.Errorf("the task was cancelled at the server: %.200q", task.StatusMessage)
	case task.Status == protocol.TaskFailed && task.Error != nil:
		return nil, mayHaveRun(refusal(task.Error))
	case task.Status == protocol.TaskFailed:
		return nil, fmt.Errorf("the task failed: %.200q", task.StatusMessage)
	}
	return task.Result, nil
}

func (f *follower) cancel(ctx context.Context) {
	f.client.cleanUp(ctx, func(ctx context.Context) {
		defer close(f.cancelled)
		_ = f.do(ctx, protocol.MethodCancelTask, nil, nil)
	})
}

// cancelTasks cancels the tasks that callers still wait for.
func (c *Client) cancelTasks() {
	for f := range c.followers.Range {
		if _, ours := c.followers.LoadAndDelete(f); ours {
			f.(*follower).cancel(context.Background())
		}
	}
}

// await returns the task in its final state. Only a poll has the details, so there is always one.
func (f *follower) await(ctx context.Context, task *protocol.Task) (*protocol.Task, error) {
	for polled := false; ; polled = true {
		switch task.Status {
		case protocol.TaskCompleted, protocol.TaskFailed, protocol.TaskCancelled:
			if polled {
				return task, nil
			}
		case protocol.TaskWorking, protocol.TaskInputRequired:
			f.report(task.StatusMessage, task.Meta)
			if err := f.answer(ctx, task.Questions); err != nil {
				return nil, err
			}
			if err := f.client.pause(ctx, pollInterval(task)); err != nil {
				return nil, err
			}
		default:
			return nil, fmt.Errorf("the task has the unknown status %.40q", task.Status)
		}
		task = new(protocol.Task)
		if err := f.doWithRetries(ctx, protocol.MethodGetTask, nil, task); err != nil {
			return nil, err
		}
	}
}

func pollInterval(task *protocol.Task) time.Duration {
	if task.PollIntervalMillis <= 0 {
		return defaultPollInterval
	}
	return max(time.Duration(min(task.PollIntervalMillis, maxPollInterval.Milliseconds()))*time.Millisecond, minPollInterval)
}

// doWithRetries sends a request that is safe to repeat, so that a running task is not lost to a passing fault.
// It retries any number of rate limits and busy replies, and up to maxPollFailures other transient failures.
func (f *follower) doWithRetries(ctx context.Context, method string, answers map[string]json.RawMessage, result any) error {
	for tries, failures := 0, 0; ; tries++ {
		err := f.do(ctx, method, answers, result)
		wait, busy := whenToRetry(err)
		if e, ok := errors.AsType[*Error](err); !ok || !busy && e.Code != http.StatusTooManyRequests && e.Status != http.StatusTooManyRequests {
			if failures == maxPollFailures || !isTransient(err) || errors.Is(err, context.DeadlineExceeded) {
				return err
			}
			failures++
		}
		if err := f.client.pause(ctx, max(min(wait, maxPollInterval), backoff(min(tries, maxPollFailures), 15*time.Second))); err != nil {
			return err
		}
	}
}

// report counts the status messages of a server that gives no numbers.
func (f *follower) report(message string, meta protocol.Meta) {
	now := protocol.ProgressParams{Token: f.request.token, Progress: f.status.Progress + 1, Message: message}
	isNew := now.Message != "" && now.Message != f.status.Message
	if numbers, _ := meta[protocol.MetaProgress].([]any); len(numbers) == 2 {
		now.Progress, _ = numbers[0].(float64)
		now.Total, _ = numbers[1].(float64)
		isNew = isNew || now.Progress != f.status.Progress
	}
	if isNew && f.request.progress != nil {
		f.status = now
		f.request.progress(now)
	}
}

// answer sends an answer again if its question stays open, since the server's store may have lost it.
func (f *follower) answer(ctx context.Context, questions protocol.Questions) error {
	maps.DeleteFunc(f.untaken, func(key string, _ json.RawMessage) bool { return questions[key] == nil })
	maps.DeleteFunc(questions, func(key string, _ protocol.Question) bool {
		sum := sha256.Sum256([]byte(key))
		seen := f.answered[sum]
		f.answered[sum] = true
		return seen
	})
	answers := f.untaken
	if len(questions) > 0 {
		var err error
		if answers, err = f.client.answerAll(ctx, f.request, questions); err != nil {
			return err
		}
		maps.Copy(f.untaken, answers)
	} else if len(answers) == 0 || time.Since(f.sentAt) < resendAfter {
		return nil
	}
	defer func() { f.sentAt = time.Now() }()
	return f.doWithRetries(ctx, protocol.MethodUpdateTask, answers, nil)
}

func (f *follower) do(ctx context.Context, method string, answers map[string]json.RawMessage, result any) error {
	params := &protocol.TaskParams{ID: f.id, Answers: answers}
	return f.client.Do(ctx, method, params, result, Timeout(f.request.timeout), Meta(f.request.meta), func(r *request) { r.task = f.request.task })
}

// isTransient reports whether a request failed on the way, or for lack of capacity, and not for what it asked.
func isTransient(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok || errors.Is(err, ErrClosed) {
		return false
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		e.Status == http.StatusTooManyRequests || e.Status > http.StatusNotImplemented
}
