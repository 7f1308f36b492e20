package together

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A host is one client of one tenant.
type host struct {
	*fleet
	*client.Client
	tenant       string
	revision     protocol.Revision
	forms, tasks bool
	other        *host // the same user and application in the other tenant
}

func TestTogether(t *testing.T) {
	f := newFleet(t)
	var all sync.WaitGroup
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
		for _, can := range [][2]bool{{true, true}, {true, false}, {false, true}, {false, false}} {
			if can[1] && !revision.Modern() {
				continue
			}
			north := f.connect(&host{tenant: "north", revision: revision, forms: can[0], tasks: can[1]})
			south := f.connect(&host{tenant: "south", revision: revision, forms: can[0], tasks: can[1], other: north})
			north.other = south
			for _, place := range places {
				for kind := range kinds {
					if place == "wrapped" {
						if kind = "as-" + kind; strings.Contains(kind, "replay") {
							continue
						}
					}
					all.Go(func() {
						for i, h := range []*host{north, south, south, north} {
							h.try(place+"_"+kind, i%2 == 0, i/2 == 0)
						}
						north.decline(place + "_" + kind)
					})
				}
			}
		}
	}
	all.Wait()
}

func (f *fleet) connect(h *host) *host {
	h.fleet = f
	var callbacks client.Callbacks
	if h.forms {
		callbacks.Elicit = func(_ context.Context, form *protocol.ElicitParams) (*protocol.ElicitResult, error) {
			if strings.Contains(form.Message, "declines") {
				return &protocol.ElicitResult{Action: protocol.ElicitDecline}, nil
			}
			return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: h.answer(form.Message)}, nil
		}
	}
	web := client.HTTP{URL: f.url + "/mcp", Client: &http.Client{Transport: h}, Header: http.Header{"Authorization": {"Bearer " + f.tokens[h.tenant]}}}
	c, err := client.Connect(f.Context(), web, client.WithRevision(h.revision), client.WithCallbacks(callbacks),
		client.WithCapabilities(func(has *protocol.ClientCapabilities) {
			if !h.tasks {
				has.Extensions = nil
			}
		}))
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { c.Close() })
	h.Client = c
	return h
}

var (
	question  = regexp.MustCompile(`(Confirm|Word) <(.*)>`)
	handle    = regexp.MustCompile(`answer_question with the handle (\w+)`)
	continues = regexp.MustCompile(`"requestState"|"taskId"|"action":"accept"`)
)

func (h *host) answer(text string) json.RawMessage {
	asked := question.FindStringSubmatch(text)
	if h.add(asked[1], asked[2], 1); !strings.HasPrefix(asked[2], h.tenant) {
		h.Errorf("%s was asked: %s", h.tenant, text)
	}
	if asked[1] == "Confirm" {
		return []byte(`{"confirm":true}`)
	}
	return fmt.Appendf(nil, `{"word":"%x"}`, len(asked[2]))
}

// RoundTrip first sends each retry, answer and request about a task with the other tenant's token.
func (h *host) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.GetBody != nil {
		body, _ := r.GetBody()
		if sent, _ := io.ReadAll(body); continues.Match(sent) {
			theirs := r.Clone(r.Context())
			theirs.Body = io.NopCloser(bytes.NewReader(sent))
			theirs.Header.Set("Authorization", "Bearer "+h.tokens[h.other.tenant])
			response, err := http.DefaultTransport.RoundTrip(theirs)
			if err != nil {
				return nil, err
			}
			got, _ := io.ReadAll(response.Body)
			if response.Body.Close(); !bytes.Contains(got, []byte(`"error":`)) && !bytes.Contains(got, []byte("another tenant's")) || bytes.Contains(got, []byte(h.tenant)) {
				h.Errorf("the other tenant sent %s and got %s", sent, got)
			}
		}
	}
	return http.DefaultTransport.RoundTrip(r)
}

type arguments = map[string]any

// call calls a tool by its name or through search.
func (h *host) call(searched bool, tool string, with any) (*protocol.CallToolResult, error) {
	if searched {
		tool, with = "call_tool", arguments{"name": tool, "arguments": with}
	}
	return h.CallTool(h.Context(), tool, with)
}

// follow uses a handle, once it has failed for the other tenant.
func (h *host) follow(searched bool, tool string, with arguments) (*protocol.CallToolResult, error) {
	if got, err := h.other.call(searched, tool, with); err != nil || !strings.Contains(client.Text(got), "unknown or has expired") {
		return nil, fmt.Errorf("the other tenant's %s got %v, %w", tool, got, err)
	}
	return h.call(searched, tool, with)
}

// read makes a call as a model would, with its questions and its pages.
func (h *host) read(searched bool, tool string, in order) (lines []string, _ error) {
	result, err := h.call(searched, tool, in)
	for err == nil && result.IsError {
		text := client.Text(result)
		waiting := handle.FindStringSubmatch(text)
		if waiting == nil || h.forms {
			return nil, errors.New(text)
		}
		reply := arguments{"handle": waiting[1], "answer": h.answer(text)}
		if strings.Contains(text, "declines") {
			reply["action"] = protocol.ElicitDecline
		}
		result, err = h.follow(searched, "answer_question", reply)
	}
	for err == nil {
		var page struct {
			receipt
			More struct{ Handle string } `json:"_more"`
		}
		if json.Unmarshal(result.StructuredContent, &page) != nil || len(result.StructuredContent) > 1000 {
			return nil, fmt.Errorf("not a page: %s", client.Text(result))
		}
		if lines = append(lines, page.Lines...); page.More.Handle == "" {
			break
		}
		result, err = h.follow(searched, "read_more", arguments{"handle": page.More.Handle})
	}
	return lines, err
}

// cannotAsk reports the refusal of a task, which cannot ask through the model.
func (h *host) cannotAsk(tool string, err error) bool {
	return !h.forms && h.tasks && strings.Contains(tool, "task") && strings.Contains(fmt.Sprint(err), "This task needs a form")
}

func (h *host) decline(tool string) {
	id := fmt.Sprintf("%s %s forms=%t tasks=%t %s declines", h.tenant, h.revision, h.forms, h.tasks, tool)
	_, err := h.read(true, tool, order{id, true})
	if !strings.Contains(fmt.Sprint(err), "declined") && !h.cannotAsk(tool, err) || h.add("effect", id, 0) != 0 {
		h.Errorf("%s: got %v, and %d effects", id, err, h.add("effect", id, 0))
	}
}

func (h *host) try(tool string, asks, searched bool) {
	id := fmt.Sprintf("%s %s forms=%t tasks=%t %s asks=%t searched=%t", h.tenant, h.revision, h.forms, h.tasks, tool, asks, searched)
	want, word := map[string]int{"effect": 1, "Word": 0, "Confirm": 0}, ""
	if asks {
		want["Word"], word = 1, fmt.Sprintf("%x", len(id))
	}
	if strings.Contains(tool, "confirm") {
		want["Confirm"] = 1
	}
	if !strings.Contains(tool, "replay") { // whose rounds are calls of their own
		if want["replica"] = 1; !strings.HasPrefix(tool, "own") && !strings.Contains(tool, "confirm") {
			want["upstream"] = 1
		}
	}
	lines, err := h.read(searched, tool, order{id, asks})
	if h.cannotAsk(tool, err) && want["Word"]+want["Confirm"] > 0 {
		want = map[string]int{"effect": 0}
	} else if !slices.Equal(lines, linesOf(id, word)) {
		h.Errorf("%s: got %d lines, %v", id, len(lines), err)
		return
	}
	for what, n := range want {
		if got := h.add(what, id, 0); got != n {
			h.Errorf("%s: %s counted %d, want %d", id, what, got, n)
		}
	}
	if got, err := h.other.call(searched, tool, order{id, asks}); err != nil || client.Text(got) != "That is another tenant's." || h.add("effect", id, 0) != want["effect"] {
		h.Errorf("%s: the other tenant got %v, %v", id, got, err)
	}
}
