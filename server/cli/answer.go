package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// hint says what a form's field takes, and what an empty line means.
func (f field) hint() (hint string) {
	switch items, isList := f.items(); {
	case isList:
		hint = " (any of " + items.menu() + ")"
	case f.choices() != nil:
		hint = " (one of " + f.menu() + ")"
	case f.is("boolean"):
		hint = " (y/n)"
	}
	switch {
	case f.Default != nil:
		return hint + " [" + textOf(f.Default) + "]"
	case !f.required:
		return hint + " [optional]"
	}
	return hint
}

func (p property) menu() string {
	var entries []string
	for _, c := range p.choices() {
		if c.title != "" && c.title != c.text {
			c.text += ": " + c.title
		}
		entries = append(entries, c.text)
	}
	return strings.Join(entries, ", ")
}

// answer reads a typed line. It catches the slips that a person can mend on the
// spot, since an answer that the server refuses ends the whole call.
func (f field) answer(line string) (json.RawMessage, error) {
	word := strings.TrimSpace(line)
	switch items, isList := f.items(); {
	case word == "" && f.required && f.Default == nil:
		return nil, errors.New("it needs an answer")
	case word == "":
		return f.Default, nil
	case isList:
		return f.chooseSome(items, word)
	case f.choices() != nil:
		return f.choose(word)
	case f.is("boolean"):
		return yesOrNo(word)
	case f.is("integer") || f.is("number"):
		return f.number(word)
	}
	return rawjson.Quote(nil, line), within("its length", float64(utf8.RuneCountInString(line)), f.MinLength, f.MaxLength)
}

func (p property) choose(word string) (json.RawMessage, error) {
	for _, c := range p.choices() {
		if c.text == word {
			return c.value, nil
		}
	}
	return nil, fmt.Errorf("%q is not one of %s", word, p.menu())
}

func (p property) chooseSome(items property, words string) (json.RawMessage, error) {
	var chosen []json.RawMessage
	for word := range strings.SplitSeq(words, ",") {
		value, err := items.choose(strings.TrimSpace(word))
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, value)
	}
	if err := within("the number of choices", float64(len(chosen)), p.MinItems, p.MaxItems); err != nil {
		return nil, err
	}
	return rawjson.Marshal(chosen)
}

func yesOrNo(word string) (json.RawMessage, error) {
	switch strings.ToLower(word) {
	case "y", "yes", "true":
		return []byte("true"), nil
	case "n", "no", "false":
		return []byte("false"), nil
	}
	return nil, errors.New("it must be y or n")
}

func (p property) number(word string) (json.RawMessage, error) {
	var n *float64
	switch {
	case rawjson.Unmarshal([]byte(word), &n) != nil || n == nil:
		return nil, errors.New("it must be a number")
	case p.is("integer") && *n != math.Trunc(*n):
		return nil, errors.New("it must be a whole number")
	}
	return []byte(word), within("it", *n, p.Minimum, p.Maximum)
}

func within(subject string, n float64, least, most *float64) error {
	switch {
	case least != nil && n < *least:
		return fmt.Errorf("%s must be at least %v", subject, *least)
	case most != nil && n > *most:
		return fmt.Errorf("%s must be at most %v", subject, *most)
	}
	return nil
}
