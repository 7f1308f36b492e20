package tasks

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"
	"weak"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

const (
	heartbeat  = 3 * time.Second
	leaseLife  = 5 * heartbeat
	retryEvery = 250 * time.Millisecond
	saveGap    = 20 * time.Millisecond // the least time between two saves, for each 64 KiB
)

// ErrCancelled is the cause with which a task's Context ends when its caller cancels it.
var ErrCancelled = server.Errorf("The caller cancelled the task: %w", context.Canceled)

// A run is a task in the process that runs it.
type run struct {
	*manager
	id, owner string
	key       string // of its record
	caller    *server.Principal
	first     string // the state that it began with
	access    string
	bounds    Limits
	created   time.Time
	changed   chan struct{}
	ended     chan struct{}

	mu       sync.Mutex
	task     protocol.Task
	answers  map[string]chan json.RawMessage // of the open questions
	asked    int
	untended *time.Timer // starts tend, which a brief task does without

	saving sync.Mutex
	saved  time.Time
}

// start answers the request with a task, once any replica can answer for that, and then runs the rest of the call.
func (m *manager) start(ctx *server.Context, next server.Next) (protocol.Result, error) {
	r := &run{
		manager: m, id: rand.Text(), owner: ctx.Principal().Key(), caller: ctx.Principal(), access: server.AccessOf(ctx), created: time.Now(),
		changed: make(chan struct{}, 1), ended: make(chan struct{}), answers: map[string]chan json.RawMessage{},
	}
	var err error
	if r.bounds, err = m.admit(r.owner); err != nil {
		return nil, err
	}
	now := timestamp(r.created)
	r.key = recordKey(r.id)
	r.task = protocol.Task{ID: r.id, Status: protocol.TaskWorking, CreatedAt: now, LastUpdatedAt: now, Questions: protocol.Questions{}}
	if err := r.detach(ctx); err != nil {
		m.running.Delete(r.id)
		m.adjust(r.owner, usage{running: -1, kept: -1})
		_ = m.server.Store().Delete(ctx, r.key) // or else it expires
		if errors.Is(err, server.ErrDetached) {
			return next(ctx) // middleware is trying again, within the task that it has
		}
		return nil, err
	}
	return next(ctx)
}

func (r *run) detach(ctx *server.Context) error {
	r.running.Store(r.id, r)
	reply := protocol.CreateTaskResult(r.snapshot())
	r.first, _ = encode(protocol.Task(reply)) // it has no question or result yet
	err := r.renewLease(ctx)
	if err == nil {
		err = r.put(ctx, r.first)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return r.unavailable(ctx, err)
	}
	reply.PollIntervalMillis = pollInterval(0)
	stop, err := server.Detach(ctx, &reply, server.Delegate{Ask: r.ask, Progress: r.progress, Done: r.done})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.untended = time.AfterFunc(min(saveGap, r.bounds.RunFor), func() { r.tend(stop) })
	return nil
}

// startTending has tend start now, if it has not yet.
func (r *run) startTending() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.untended != nil && r.untended.Stop() {
		r.untended.Reset(0)
	}
}

// tend keeps the record and the handler in step. What fails is tried again at the next heartbeat.
func (r *run) tend(stop context.CancelCauseFunc) {
	limit := time.AfterFunc(r.bounds.RunFor-time.Since(r.created), func() {
		stop(server.Errorf("The task ran for longer than the limit of %v: %w", r.bounds.RunFor, context.DeadlineExceeded))
	})
	defer limit.Stop()
	cancel, event := func() { stop(ErrCancelled) }, subscriptions.Event{Kind: kindMail, Key: r.id}
	mail := r.server.Subscribe(event)
	defer mail.Close()
	mail.Offer(event) // for any that came before
	ctx, beat, unsaved := context.Background(), time.NewTicker(min(heartbeat, r.bounds.KeepFor/4)), false
	defer beat.Stop()
	for {
		select {
		case <-r.ended:
			return
		case <-mail.Ready():
			mail.Take(nil)
			r.readMail(ctx, cancel)
		case <-r.changed:
			unsaved = r.save(ctx) != nil
			select {
			case <-time.After(saveGap * time.Duration(1+len(r.access)/(64<<10))):
			case <-r.ended:
			}
		case <-beat.C:
			_ = r.renewLease(ctx)
			if kept := r.readMail(ctx, cancel); unsaved || !kept || r.halfSpent() {
				unsaved = r.save(ctx) != nil
			}
		}
	}
}

// renewLease shows the other replicas, if there are any, that the task is alive.
func (r *run) renewLease(ctx context.Context) error {
	if !r.server.StoreShared() {
		return nil
	}
	return r.server.Store().Put(ctx, leaseKey(r.id), map[string]string{"held": "1"}, leaseLife)
}

// readMail hands over answers and cancellation, and reports whether the record is there.
func (r *run) readMail(ctx context.Context, cancel func()) bool {
	record, _ := r.server.Store().Get(ctx, r.key)
	if record[fieldCancel] != "" || record[fieldFinal] != "" { // or a replica has declared it failed
		cancel()
		_, _ = r.server.Store().Add(ctx, r.key, fieldHeard, "1") // or else at the next heartbeat
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, waiting := range r.answers {
		if answer := record[fieldAnswer+key]; answer != "" {
			delete(r.answers, key)
			waiting <- json.RawMessage(answer)
		}
	}
	return len(record) > 0
}

// snapshot promises the task for KeepFor from now, so a time to live never shrinks.
func (r *run) snapshot() protocol.Task {
	r.mu.Lock()
	defer r.mu.Unlock()
	task := r.task
	task.Questions = maps.Clone(task.Questions)
	task.TTLMillis = new((time.Since(r.created) + r.bounds.KeepFor).Milliseconds())
	return task
}

func (r *run) put(ctx context.Context, state string) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.saved = time.Now()
	fields := ownerFields(r.caller)
	if fields[fieldState] = state; r.access != "" { // each time, since the store may have lost the record
		fields[fieldAccess] = r.access
	}
	return r.server.Store().Put(ctx, r.key, fields, r.bounds.KeepFor)
}

func (r *run) save(ctx context.Context) error {
	state, err := encode(r.snapshot())
	if err == nil {
		err = r.put(ctx, state)
	}
	if err == nil {
		r.server.Publish(subscriptions.Event{Kind: protocol.NotificationTask, Key: r.id})
	}
	return err
}

func (r *run) halfSpent() bool {
	r.saving.Lock()
	defer r.saving.Unlock()
	return time.Since(r.saved) >= r.bounds.KeepFor/2
}

func (r *run) change(edit func()) {
	defer r.startTending()
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	r.task.LastUpdatedAt = timestamp(time.Now())
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *run) progress(p protocol.ProgressParams) {
	if p.Message == "" {
		if p.Message = fmt.Sprint(p.Progress); p.Total > 0 {
			p.Message += fmt.Sprint(" of ", p.Total)
		}
	}
	numbers := protocol.Meta{protocol.MetaProgress: []float64{p.Progress, p.Total}}
	r.change(func() { r.task.StatusMessage, r.task.Meta = p.Message, numbers })
}

func (r *run) ask(ctx context.Context, q protocol.Question) (json.RawMessage, error) {
	var key string
	answer := make(chan json.RawMessage, 1)
	r.change(func() {
		r.asked++
		key = "question-" + strconv.Itoa(r.asked)
		r.task.Questions[key], r.answers[key] = q, answer
	})
	defer r.closeQuestion(context.WithoutCancel(ctx), key)
	select {
	case result := <-answer:
		return result, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// closeQuestion leaves a mark in place of the answer, which no limit counts, and keeps a late one out.
func (r *run) closeQuestion(ctx context.Context, key string) {
	r.change(func() {
		delete(r.task.Questions, key)
		delete(r.answers, key)
	})
	_, _ = r.server.Store().Set(ctx, r.key, fieldAnswer+key, "closed") // or else it expires with the record
}

// done returns when the outcome is stored, so that a shutdown waits for that.
func (r *run) done(result json.RawMessage, failure *protocol.Error) {
	close(r.ended)
	r.mu.Lock()
	brief := r.untended != nil && r.untended.Stop()
	r.mu.Unlock()
	final, last := r.snapshot(), r.first
	if final.Questions, final.Meta, final.LastUpdatedAt = nil, nil, timestamp(time.Now()); !brief {
		last, _ = encode(final) // it has no question or result
	}
	switch {
	case failure == nil:
		final.Status, final.StatusMessage, final.Result = protocol.TaskCompleted, "", result
	case failure.Message == ErrCancelled.Error(): // and not that it may have taken effect
		final.Status, final.StatusMessage = protocol.TaskCancelled, ""
	default:
		final.Status, final.StatusMessage, final.Error = protocol.TaskFailed, failure.Message, failure
	}
	size := len(result)
	if failure != nil {
		size = len(failure.Message) + len(failure.Data)
	}
	size += len(r.access)
	r.adjust(r.owner, usage{running: -1, bytes: size})
	manager, owner := weak.Make(r.manager), r.owner // so that the timer does not hold a server that has shut down
	time.AfterFunc(r.bounds.KeepFor, func() {
		if m := manager.Value(); m != nil {
			m.adjust(owner, usage{kept: -1, bytes: -size})
		}
	})
	defer r.running.Delete(r.id)
	for giveUp := time.Now().Add(r.bounds.KeepFor); r.record(last, final) != nil && time.Now().Before(giveUp); {
		time.Sleep(retryEvery)
	}
}

func (r *run) record(last string, final protocol.Task) error {
	err := r.put(context.Background(), last)
	if err == nil {
		_, err = r.conclude(context.Background(), r.id, final)
	}
	return err
}
