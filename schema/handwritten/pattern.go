package handwritten

import (
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/schema/internal/portable"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// matchTime is how long the patterns that backtrack may take, all together, over one JSON value.
const matchTime = time.Second

// translatePatterns replaces each pattern that is valid only in Go with its
// translation. It also returns those patterns, by translation.
func translatePatterns(schemaJSON []byte) ([]byte, map[string]string) {
	originals := map[string]string{}
	translate := func(pattern string) string {
		if _, err := parseECMA(pattern); err == nil {
			return pattern
		}
		translation, err := portable.Pattern(pattern)
		if err != nil {
			return pattern // the compiler refuses it, and says where it is
		}
		originals[translation] = pattern
		return translation
	}
	return portable.Rewrite(schemaJSON, func(keyword string, value []byte) []byte {
		switch {
		case keyword == "pattern":
			if pattern, ok := rawjson.Text(value); ok {
				if translation := translate(pattern); translation != pattern {
					return rawjson.Quote(nil, translation)
				}
			}
		case keyword == "patternProperties" && rawjson.IsObject(value):
			taken := map[string]bool{}
			translated := rawjson.Rewrite(value, func(pattern string, subschema []byte) []byte {
				key := translate(pattern)
				if key != pattern {
					for taken[key] || rawjson.Lookup(value, key) != nil { // keys must stay unique
						key = "(?:" + key + ")"
					}
					taken[key] = true
				}
				return rawjson.Member(key, subschema)
			})
			if len(taken) > 0 {
				return translated
			}
		}
		return value
	}), originals
}

// An engine compiles the patterns of one document.
type engine struct {
	originals  map[string]string // as from translatePatterns
	backtracks atomic.Bool       // whether any pattern needs regexp2
	timeLeft   time.Duration     // for the value being checked
}

func (e *engine) compile(pattern string) (jsonschema.Regexp, error) {
	if original, ok := e.originals[pattern]; ok {
		re, err := regexp.Compile(original)
		return linear{re, pattern}, err
	}
	p, err := parseECMA(pattern)
	if err != nil {
		if re, goErr := regexp.Compile(pattern); goErr == nil { // as a value of the format regex may be
			return re, nil
		}
		return nil, fmt.Errorf("not a pattern in the syntax of ECMA-262 (with the u flag) or of Go: %w", err)
	}
	if !p.backtracks {
		if re, err := regexp.Compile(p.output); err == nil { // Go refuses a count above 1000
			return linear{re, pattern}, nil
		}
		p.backtracks = true
		if err := p.parse(pattern); err != nil {
			return nil, err
		}
	}
	re, err := regexp2.Compile(p.output, regexp2.None)
	if err != nil {
		return nil, errors.New("the pattern is too large")
	}
	e.backtracks.Store(true)
	return &backtracking{re, pattern, e}, nil
}

// A linear pattern is matched by package regexp, and named as it is published.
type linear struct {
	*regexp.Regexp
	published string
}

func (l linear) String() string { return l.published }

// A backtracking pattern is matched by regexp2, in the time that its engine has left.
type backtracking struct {
	re        *regexp2.Regexp
	published string
	engine    *engine
}

func (b *backtracking) String() string { return b.published }

// MatchString panics with a *schema.Error when time is up. To return false
// would let the value through under keywords such as not.
func (b *backtracking) MatchString(text string) bool {
	start := time.Now()
	b.re.MatchTimeout = b.engine.timeLeft
	matched, err := b.re.MatchString(text)
	if b.engine.timeLeft -= time.Since(start); err != nil || b.engine.timeLeft <= 0 {
		message := fmt.Sprintf("ran out of time while matching %s against the pattern %s; send less text", report.Quote(text), b.published)
		panic(&schema.Error{Problems: []schema.Problem{{Message: message}}})
	}
	return matched
}

// A timedDocument has patterns that backtrack. The validator passes no context
// to a pattern, so each check borrows a copy of the document with its own engine.
type timedDocument struct {
	json   []byte
	copies sync.Pool // of *timedCopy
}

type timedCopy struct {
	*document
	engine *engine
}

func newTimedDocument(first *document, e *engine) *timedDocument {
	d := &timedDocument{json: first.json}
	d.copies.New = func() any {
		own := &engine{originals: e.originals, timeLeft: matchTime}
		again, _ := compile(d.json, own) // it has compiled before
		return &timedCopy{again, own}
	}
	d.copies.Put(&timedCopy{first, e})
	return d
}

func (d *timedDocument) JSON() []byte { return d.json }

func (d *timedDocument) Conform(value []byte) ([]byte, error) { return d.conform(value, false) }

func (d *timedDocument) ConformReadOnly(value []byte) ([]byte, error) { return d.conform(value, true) }

func (d *timedDocument) conform(value []byte, readOnly bool) (conformed []byte, err error) {
	err = d.check(func(c *document) (err error) {
		conformed, err = c.conform(value, readOnly)
		return err
	})
	return conformed, err
}

func (d *timedDocument) Validate(value []byte) error {
	return d.check(func(c *document) error { return c.Validate(value) })
}

func (d *timedDocument) check(run func(*document) error) (err error) {
	c := d.copies.Get().(*timedCopy)
	c.engine.timeLeft = matchTime
	defer func() {
		switch failure := recover().(type) {
		case nil:
			d.copies.Put(c)
		case *schema.Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	return run(c.document)
}
