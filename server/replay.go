package server

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const ledgerVersion = 1

// A ledger is the state of a replayable call. A pin names an exact question, and which asking of it this is.
type ledger struct {
	Version int                        `json:"v"`
	Answers map[string]json.RawMessage `json:"answers"` // by pin
	Asked   map[string]string          `json:"asked"`   // the pins of this round's questions, by key
}

// A replay is one round of a replayable call.
type replay struct {
	answers map[string]json.RawMessage
	suspend func()

	mu        sync.Mutex
	seen      map[string]int
	next      ledger
	questions protocol.Questions
}

// replaying ends a round of next at its first unanswered questions.
func replaying(next step) step {
	return func(ctx *Context, c *call.Call) (protocol.Result, error) {
		if c.Parent != nil { // the outermost handler decides how questions travel
			return next(ctx, c)
		}
		answers, err := answersSoFar(c)
		if err != nil {
			return nil, err
		}
		round, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		r := &replay{
			answers: answers, suspend: func() { cancel(ErrInputRequired) },
			seen: map[string]int{}, questions: protocol.Questions{},
			next: ledger{Version: ledgerVersion, Answers: answers, Asked: map[string]string{}},
		}
		c.SetAsker(r.ask)
		defer c.SetAsker(nil)
		result, err := next(rescope(round), c)
		if context.Cause(round) == ErrInputRequired { //nolint:errorlint // it is not wrapped
			return nil, r.needInput()
		}
		return result, err
	}
}

// answersSoFar takes only answers to the questions that the last round asked.
func answersSoFar(c *call.Call) (map[string]json.RawMessage, error) {
	last := ledger{Version: ledgerVersion, Answers: map[string]json.RawMessage{}}
	if c.State != nil && (rawjson.Unmarshal(c.State, &last) != nil || last.Version != ledgerVersion) {
		return nil, invalidParams("The requestState is from another version of this handler: send the request again without it.")
	}
	for key, pin := range last.Asked {
		if answer := c.Answers[key]; !rawjson.IsAbsent(answer) {
			last.Answers[pin] = answer
		}
	}
	return last.Answers, nil
}

func (r *replay) ask(ctx context.Context, asked call.Asked) (json.RawMessage, error) {
	key, q := asked.Key, asked.Question
	text, err := jsonrpc.For(protocol.Latest).AppendRequest([]byte(key), protocol.ID{}, q.Method(), q)
	if err != nil {
		return nil, err
	}
	if answer := r.answerOrNote(fmt.Sprintf("%.16x", sha256.Sum256(text)), key, q); answer != nil {
		return answer, nil
	}
	if asked.Alone {
		r.suspend()
	} else {
		time.AfterFunc(call.GatherWindow, r.suspend)
	}
	<-ctx.Done()
	return nil, context.Cause(ctx)
}

func (r *replay) answerOrNote(digest, key string, q protocol.Question) json.RawMessage {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[digest]++
	pin := digest + "-" + strconv.Itoa(r.seen[digest])
	if answer := r.answers[pin]; answer != nil {
		return answer
	}
	if key == "" || r.questions[key] != nil {
		key = "question-" + pin[len(digest)-8:]
	}
	r.questions[key], r.next.Asked[key] = q, pin
	return nil
}

func (r *replay) needInput() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	state, err := rawjson.Marshal(&r.next)
	if err != nil {
		return err
	}
	return NeedInput(maps.Clone(r.questions), state)
}
