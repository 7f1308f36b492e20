package context

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// The outcomes of a question, to test for with errors.Is. A handler may also
// just return them: the caller then gets a plain sentence, except that for
// ErrUnsupported a modern one gets the protocol's missing-capability error.
var (
	ErrDeclined    error = &call.Public{Message: "The user declined."}
	ErrCancelled   error = &call.Public{Message: "The user dismissed the question."}
	ErrUnsupported       = call.ErrUnsupported
	ErrNoAnswer    error = &call.Public{Message: "The client sent no answer."}
)

// An AskOption adjusts one question.
type AskOption func(*askOptions)

type askOptions struct {
	key  string
	form schema.Document
}

// Key names a question on the wire. Questions are otherwise named for you.
func Key(key string) AskOption { return func(o *askOptions) { o.key = key } }

// FormSchema shows a hand-written form in place of the one derived from the answer's type.
func FormSchema(form schema.Document) AskOption { return func(o *askOptions) { o.form = form } }

func collect(options []AskOption) (o askOptions) {
	for _, option := range options {
		option(&o)
	}
	return o
}

// Elicit asks the user to fill in a form, and waits. answer points to a flat
// struct whose fields are the form's; it is set only to a valid answer.
// A nil answer asks for no more than to accept or decline.
// Never ask for a secret this way: use [Context.ElicitURL].
func (c *Context) Elicit(message string, answer any, options ...AskOption) error {
	o := collect(options)
	if answer == nil {
		answer = new(struct{})
	}
	form, err := formOf(c.request, answer, o)
	if err != nil {
		return err
	}
	raw, err := c.request.Call.Ask(c, o.key, &protocol.ElicitParams{Message: message, Schema: form.JSON()})
	if err != nil {
		return err
	}
	return fill(form, c.request.Call.Sender().Answer(raw), answer)
}

// ElicitURL asks the user to visit a page. Accepting is only consent to open
// it, so ElicitURL then calls wait, which blocks until the work there is done,
// and returns what wait returns.
func (c *Context) ElicitURL(message, page string, wait func(context.Context) error, options ...AskOption) error {
	if parsed, err := url.Parse(page); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return fmt.Errorf("ElicitURL needs an absolute http or https URL, not %q", page)
	}
	if wait == nil {
		return errors.New("ElicitURL needs a wait func: only the server can tell that the work on the page is done")
	}
	id := fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.Request().CallID()+page))) // the same when a round is replayed
	q := &protocol.ElicitParams{Message: message, URL: page, ElicitationID: id}
	raw, err := c.request.Call.Ask(c, collect(options).key, q)
	if err != nil {
		return err
	}
	if _, err := accepted(raw); err != nil {
		return err
	}
	defer c.Pause()()
	ctx, cancel := context.WithTimeoutCause(c, c.request.Host.QuestionTimeout(), call.ErrExpired)
	defer cancel()
	if err := wait(ctx); err != nil {
		if errors.Is(err, ctx.Err()) {
			return context.Cause(ctx)
		}
		return err
	}
	c.request.Call.Notify(protocol.NotificationElicitationComplete, protocol.Meta{"elicitationId": q.ElicitationID})
	return nil
}

// Sample asks the client's model for a reply, and waits. The protocol deprecates
// sampling: prefer calling a model's API yourself.
func (c *Context) Sample(params protocol.CreateMessageParams, options ...AskOption) (*protocol.CreateMessageResult, error) {
	raw, err := c.request.Call.Ask(c, collect(options).key, &params)
	if err != nil {
		return nil, err
	}
	result := new(protocol.CreateMessageResult)
	if err := decodeAnswer(raw, result, "role", "content"); err != nil {
		return nil, err
	}
	return result, nil
}

// Roots asks which folders the client works in, and waits. The protocol
// deprecates roots: prefer an argument or a setting.
func (c *Context) Roots(options ...AskOption) ([]protocol.Root, error) {
	raw, err := c.request.Call.Ask(c, collect(options).key, &protocol.ListRootsParams{})
	if err != nil {
		return nil, err
	}
	var result protocol.ListRootsResult
	err = decodeAnswer(raw, &result, "roots")
	return result.Roots, err
}

// Ask sends any questions at once, waits, and returns the answers as the client wrote them, under the
// same keys. An empty key is named for you. It is for passing on another server's questions.
func (c *Context) Ask(questions protocol.Questions) (map[string]json.RawMessage, error) {
	return c.request.Call.AskAll(c, questions)
}

// Pause marks the call as waiting for a person until resume is called, as a question does.
// That time counts against no timeout or concurrency limit, and the limits on paused calls apply.
func (c *Context) Pause() (resume func()) { return sync.OnceFunc(c.request.Call.Pause()) }

// OnPause calls f each time that the call begins or stops waiting for a person, until stop
// is called. The call waits for f. One last call of f may overlap stop, or follow it.
func (c *Context) OnPause(f func(paused bool)) (stop func()) { return c.request.Call.Watch(f) }

// Form returns the question that [Context.Elicit] would ask, for a handler that drives its own rounds.
func (r Request) Form(message string, answer any, options ...AskOption) (protocol.Question, error) {
	form, err := formOf(r.served, answer, collect(options))
	if err != nil {
		return nil, err
	}
	return &protocol.ElicitParams{Message: message, Schema: form.JSON()}, nil
}

// State returns the State with which the handler ended its last round, or nil.
// The client can neither read nor alter it.
func (r Request) State() []byte { return r.served.State }

// Answers returns the answers that came with this round, as the client wrote them. Do not change them.
func (r Request) Answers() map[string]json.RawMessage { return r.served.Answers }

// Answer reads the answer that came with this round under key, or returns
// [ErrNoAnswer]. answer points to a form's struct, as for [Context.Elicit], or
// to a protocol.CreateMessageResult or protocol.ListRootsResult.
func (r Request) Answer(key string, answer any, options ...AskOption) error {
	raw, ok := r.served.Answers[key]
	if !ok {
		return ErrNoAnswer
	}
	switch answer.(type) {
	case *protocol.CreateMessageResult:
		return decodeAnswer(raw, answer, "role", "content")
	case *protocol.ListRootsResult:
		return decodeAnswer(raw, answer, "roots")
	}
	form, err := formOf(r.served, answer, collect(options))
	if err != nil {
		return err
	}
	return fill(form, r.served.Call.Sender().Answer(raw), answer)
}

func formOf(r *call.Request, answer any, o askOptions) (*schema.Input, error) {
	target := reflect.ValueOf(answer)
	if target.Kind() != reflect.Pointer || target.IsNil() || target.Elem().Kind() != reflect.Struct && o.form == nil {
		return nil, fmt.Errorf("an answer must be a pointer to a struct, not %T; a struct with no fields asks only to accept or decline", answer)
	}
	settings := r.Host.Schemas()
	settings.Document = o.form
	return schema.NewForm(target.Type().Elem(), settings)
}

func fill(form *schema.Input, raw []byte, answer any) error {
	content, err := accepted(raw)
	if err != nil {
		return err
	}
	value, err := form.Decode(content)
	if err != nil {
		return call.Publicf("The answer does not fit the form: %w", err)
	}
	reflect.ValueOf(answer).Elem().Set(value)
	return nil
}

// accepted returns the content of an ElicitResult, or the user's refusal.
func accepted(raw []byte) ([]byte, error) {
	var result protocol.ElicitResult
	if err := decodeAnswer(raw, &result, "action"); err != nil {
		return nil, err
	}
	switch result.Action {
	case protocol.ElicitAccept:
		return result.Content, nil
	case protocol.ElicitDecline:
		return nil, ErrDeclined
	case protocol.ElicitCancel:
		return nil, ErrCancelled
	}
	return nil, malformed("its action is %.40q", result.Action)
}

func decodeAnswer(raw []byte, result any, required ...string) error {
	for _, key := range required {
		if rawjson.IsAbsent(rawjson.Lookup(raw, key)) {
			return malformed("it has no %s", key)
		}
	}
	if err := rawjson.Unmarshal(raw, result); err != nil {
		return malformed("%.200v", err)
	}
	return nil
}

func malformed(format string, args ...any) error {
	return protocol.Errorf(protocol.CodeInvalidParams, "The client's answer is malformed: "+format, args...)
}
