package client_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	created   = `{"resultType":"task","taskId":"t1","status":"working","pollIntervalMs":5000,"ttlMs":null}`
	completed = `{"taskId":"t1","status":"completed","result":` + done + "}"
	waiting   = `{"taskId":"t1","status":"input_required","inputRequests":{"who":{"method":"elicitation/create","params":` + form + "}}}"
)

func TestTasks(t *testing.T) {
	ends := func(state, cause string, cancels bool) func(*testing.T) {
		return func(t *testing.T) {
			wantError(t, work(t, modern(t, func(s *stage) {
				s.answer("tools/call", created)
				s.answer("tasks/get", state)
				if cancels {
					s.answer("tasks/cancel", "{}")
				}
			})), cause)
		}
	}
	abandoned := func(s *stage) {
		s.answer("tools/call", created)
		equal(s.t, s.answer("tasks/cancel", "{}").param("taskId"), `"t1"`)
	}
	bubbles(t, map[string]func(*testing.T){
		"is polled, answered once and reported on": func(t *testing.T) {
			c := modern(t, func(s *stage) {
				s.answer("tools/call", created)
				for range 2 {
					s.answer("tasks/get", `{"taskId":"t1","status":"working","statusMessage":"Packing","pollIntervalMs":600000}`)
				}
				s.answer("tasks/get", waiting)
				equal(t, s.answer("tasks/update", "{}").param("inputResponses", "who", "action"), `"accept"`)
				s.answer("tasks/get", waiting)
				equal(t, s.answer("tasks/get", completed).param("_meta", "tenant"), `"a"`)
			}, eliciting(accept))
			began, statuses := time.Now(), ""
			wantDone(t, c, client.Meta(protocol.Meta{"tenant": "a"}), client.OnProgress(func(p protocol.ProgressParams) { statuses += p.Message }))
			equal(t, statuses, "Packing")
			equal(t, time.Since(began), 5*time.Second+20*time.Minute+2*time.Second)
		},
		"is born complete": func(t *testing.T) {
			wantDone(t, modern(t, func(s *stage) {
				s.answer("tools/call", `{"resultType":"task","taskId":"t1","status":"completed"}`)
				s.answer("tasks/get", completed)
			}))
		},
		"fails":                   ends(`{"status":"failed","error":{"code":-32601,"message":"Lost"}}`, "Lost (code -32601)", false),
		"fails without an error":  ends(`{"status":"failed","statusMessage":"Lost"}`, "Lost", false),
		"is cancelled elsewhere":  ends(`{"status":"cancelled"}`, "cancelled at the server", false),
		"has no result":           ends(`{"status":"completed"}`, "malformed", false),
		"has an unknown status":   ends(`{"status":"dozing"}`, `"dozing"`, true),
		"is polled as a task":     ends(created, `unknown type "task"`, true),
		"asks what none can say":  ends(waiting, "no callback", true),
		"ends in another request": ends(`{"status":"completed","result":`+asks+"}", `"input_required"`, false),
		"is cancelled with its context": func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := modern(t, abandoned).CallTool(ctx, "work", nil)
			wantError(t, err, "tools/call work", context.DeadlineExceeded)
		},
		"is cancelled by Close": func(t *testing.T) {
			c := modern(t, abandoned)
			time.AfterFunc(time.Second, func() { _ = c.Close() })
			wantError(t, work(t, c), "closed", client.ErrClosed)
		},
	})
}

func TestTaskOutlivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var polls record
		wantDone(t, connect(t, modernWeb(t, func(p post) {
			if p.Method == "tools/call" {
				p.json(http.StatusOK, p.reply(created))
				return
			}
			switch polls.add(p.r.Header.Get("Mcp-Method") + " " + p.r.Header.Get("Mcp-Name")) {
			case 1:
				panic(http.ErrAbortHandler)
			case 2:
				p.w.WriteHeader(http.StatusBadGateway)
			default:
				p.json(http.StatusOK, p.reply(completed))
			}
		})))
		equal(t, polls.all(), []string{"tasks/get t1", "tasks/get t1", "tasks/get t1"})
	})
}
