package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const asks = `{"resultType":"input_required","requestState":"s1","inputRequests":{"who":{"method":"elicitation/create","params":` + form + `}}}`

func eliciting(elicit func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error)) client.Option {
	return client.WithCallbacks(client.Callbacks{Elicit: elicit})
}

func acceptInAnHour(ctx context.Context, form *protocol.ElicitParams) (*protocol.ElicitResult, error) {
	select {
	case <-time.After(time.Hour):
		return accept(ctx, form)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestAnswersAreAlikeInBothEras(t *testing.T) {
	callbacks := client.WithCallbacks(client.Callbacks{
		Elicit: acceptInAnHour, // which is far beyond the timeout
		ElicitURL: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
			return &protocol.ElicitResult{Action: protocol.ElicitDecline}, nil
		},
		Sample: func(_ context.Context, p *protocol.CreateMessageParams) (*protocol.CreateMessageResult, error) {
			return &protocol.CreateMessageResult{Model: "echo", Content: p.Messages[0].Content}, nil
		},
		Roots: func(context.Context) ([]protocol.Root, error) { return nil, nil },
	})
	for name, test := range map[string]struct{ method, params, want string }{
		"form": {"elicitation/create", form, `{"action":"accept","content":{"age":30,"name":"Ada"}}`},
		"page": {"elicitation/create", `{"mode":"url","message":"Pay","url":"https://example.com"}`, `{"action":"decline"}`},
		"sample": {"sampling/createMessage", `{"maxTokens":9,"messages":[{"role":"user","content":{"type":"text","text":"Hi"}}]}`,
			`{"role":"assistant","content":{"type":"text","text":"Hi"},"model":"echo"}`},
		"roots": {"roots/list", "{}", `{"roots":[]}`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				wantDone(t, modern(t, func(s *stage) {
					s.answer("tools/call", `{"resultType":"input_required","inputRequests":{"q":{"method":"`+test.method+`","params":`+test.params+`}}}`)
					equal(t, s.answer("tools/call", done).param("inputResponses", "q"), test.want)
				}, callbacks))
				wantDone(t, legacy(t, func(s *stage) {
					m := s.expect("tools/call")
					s.send(question(1, test.method, test.params))
					equal(t, string(s.next().Result), test.want)
					time.Sleep(59 * time.Second)
					s.send(m.reply(done))
				}, callbacks))
			})
		})
	}
}

func TestRounds(t *testing.T) {
	failing := func(answer *protocol.ElicitResult, err error, cause string) func(*testing.T) {
		return func(t *testing.T) {
			wantError(t, work(t, modern(t, func(s *stage) { s.answer("tools/call", asks) },
				eliciting(func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) { return answer, err }))), cause)
		}
	}
	bubbles(t, map[string]func(*testing.T){
		"each carries only the latest state and answers": func(t *testing.T) {
			wantDone(t, modern(t, func(s *stage) {
				first := s.answer("tools/call", asks)
				second := s.answer("tools/call", `{"resultType":"input_required","requestState":"s2"}`)
				third := s.answer("tools/call", done)
				equal(t, second.param("requestState")+third.param("requestState")+third.param("inputResponses"), `"s1""s2"`)
				equal(t, third.param("_meta"), first.param("_meta"))
				equal(t, string(third.ID) != string(first.ID), true)
			}, eliciting(accept)), client.OnProgress(func(protocol.ProgressParams) {}))
		},
		"the state goes back exactly, even if empty": func(t *testing.T) {
			for _, state := range []string{`""`, `"\ud800"`} {
				wantDone(t, modern(t, func(s *stage) {
					s.answer("tools/call", strings.Replace(asks, `"s1"`, state, 1))
					equal(t, s.answer("tools/call", done).param("requestState"), state)
				}, eliciting(accept)))
			}
		},
		"a refusal carries nothing that was typed": func(t *testing.T) {
			wantDone(t, modern(t, func(s *stage) {
				s.answer("tools/call", asks)
				equal(t, s.answer("tools/call", done).param("inputResponses", "who"), `{"action":"decline"}`)
			}, eliciting(func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
				return &protocol.ElicitResult{Action: protocol.ElicitDecline, Content: []byte(`{"name":"Ada"}`)}, nil
			})))
		},
		"a modern server's request gets no response": func(t *testing.T) {
			wantDone(t, modern(t, func(s *stage) {
				m := s.expect("tools/call")
				s.send(question(1, "elicitation/create", form))
				time.Sleep(time.Second)
				s.send(m.reply(done))
			}, eliciting(accept)))
		},
		"a later one that is turned away does not undo the first": func(t *testing.T) {
			wantError(t, work(t, modern(t, func(s *stage) {
				s.answer("tools/call", asks)
				s.send(s.expect("tools/call").refuse(-32601, "null"))
			}, eliciting(accept))), "-32601")
		},
		"are limited, and paced when nothing is asked": func(t *testing.T) {
			began := time.Now()
			wantError(t, work(t, modern(t, func(s *stage) {
				for range 1001 {
					s.answer("tools/call", `{"resultType":"input_required","requestState":"s"}`)
				}
			})), "limit of 1000 questions")
			equal(t, time.Since(began) > 20*time.Minute, true)
		},
		"no callback": func(t *testing.T) {
			wantError(t, work(t, replying(t, asks)), "no callback for this elicitation/create")
		},
		"a callback's error":            failing(nil, errors.New("no terminal"), "no terminal"),
		"a callback's protocol error":   failing(nil, protocol.Errorf(-1, "refused"), "refused"),
		"a callback's own failed call":  failing(nil, client.ErrNotRun, "did not run"),
		"no answer":                     failing(nil, nil, "neither an answer nor an error"),
		"content that is not an object": failing(&protocol.ElicitResult{Action: protocol.ElicitAccept, Content: []byte("3")}, nil, "JSON object"),
		"closing ends the question": func(t *testing.T) {
			c := modern(t, func(s *stage) { s.answer("tools/call", asks) }, eliciting(acceptInAnHour))
			time.AfterFunc(time.Second, func() { _ = c.Close() })
			wantError(t, work(t, c), "closed", client.ErrClosed)
		},
	})
}

func TestServerRequests(t *testing.T) {
	during := func(play func(*stage), opts ...client.Option) func(*testing.T) {
		return func(t *testing.T) {
			wantDone(t, legacy(t, func(s *stage) {
				m := s.expect("tools/call")
				play(s)
				s.send(m.reply(done))
			}, opts...))
		}
	}
	refused := func(method, params, want string) func(*stage) {
		return func(s *stage) {
			s.send(question(1, method, params))
			if got := string(s.next().Error); !strings.HasPrefix(got, want) {
				s.t.Errorf("got %s, want %s", got, want)
			}
		}
	}
	failsWith := func(err error) client.Option {
		return eliciting(func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) { return nil, err })
	}
	bubbles(t, map[string]func(*testing.T){
		"ping": during(func(s *stage) {
			s.send(question(1, "ping", "{}"))
			equal(s.t, string(s.next().Result), "{}")
		}),
		"an unknown method": during(refused("shop/x", "{}", `{"code":-32601`)),
		"no callback":       during(refused("roots/list", "{}", `{"code":-32601`)),
		"bad params":        during(refused("elicitation/create", `{"message":3}`, `{"code":-32602`)),
		"an undeclared mode": during(refused("elicitation/create", `{"mode":"url","message":"Pay","url":"https://example.com"}`, `{"code":-32602`),
			eliciting(accept)),
		"undeclared tools": during(refused("sampling/createMessage", `{"maxTokens":9,"messages":[],"toolChoice":{"mode":"auto"}}`, `{"code":-32602`),
			client.WithCallbacks(client.Callbacks{Sample: func(context.Context, *protocol.CreateMessageParams) (*protocol.CreateMessageResult, error) {
				return &protocol.CreateMessageResult{Content: protocol.Blocks{protocol.TextContent{Text: "Hi"}}}, nil
			}})),
		"a withdrawn question stops the clock no longer": func(t *testing.T) {
			c := legacy(t, func(s *stage) {
				s.expect("tools/call")
				s.send(question(1, "elicitation/create", form))
				time.Sleep(time.Second)
				s.send(note("notifications/cancelled", `{"requestId":1}`))
				s.drain()
			}, eliciting(func(_ context.Context, form *protocol.ElicitParams) (*protocol.ElicitResult, error) {
				return acceptInAnHour(t.Context(), form) // a prompt that cannot be interrupted
			}))
			began := time.Now()
			wantError(t, work(t, c), "no reply", context.DeadlineExceeded)
			equal(t, time.Since(began), time.Minute+time.Second)
		},
		"a private error": during(refused("elicitation/create", form, `{"code":-32603,"message":"The client could not answer"}`),
			failsWith(errors.New("key=hunter2"))),
		"a public error": during(refused("elicitation/create", form, `{"code":-1,"message":"Rejected"}`), failsWith(protocol.Errorf(-1, "Rejected"))),
		"a withdrawn question gets no answer": during(func(s *stage) {
			s.send(question(1, "elicitation/create", form), note("notifications/cancelled", `{"requestId":1}`))
			synctest.Wait()
		}, eliciting(acceptInAnHour)),
		"too many at once": during(func(s *stage) {
			for id := range 65 {
				s.send(question(id, "elicitation/create", form))
			}
			m := s.next()
			equal(s.t, string(m.ID)+string(m.Error), `64{"code":-32603,"message":"The client answers at most 64 requests at once"}`)
		}, eliciting(acceptInAnHour)),
	})
}

func TestLogs(t *testing.T) {
	var heard record
	callbacks := client.WithCallbacks(client.Callbacks{
		Log:          func(p protocol.LogParams) { heard.add(string(p.Level) + string(p.Data)) },
		Notification: func(method string, _ json.RawMessage) { heard.add(method) },
	})
	reply := func(s *stage) message {
		m := s.expect("tools/call")
		s.send(note("notifications/message", `{"level":"error","data":1}`), note("shop/opened", "{}"), m.reply(done))
		return m
	}
	for _, c := range []*client.Client{
		modern(t, func(s *stage) {
			equal(t, reply(s).param("_meta", protocol.MetaLogLevel), `"error"`)
		}, callbacks),
		legacy(t, func(s *stage) {
			equal(t, s.answer("logging/setLevel", "{}").param("level"), `"info"`)
			equal(t, s.answer("logging/setLevel", "{}").param("level"), `"error"`)
			reply(s)
		}, callbacks),
	} {
		heard = record{}
		equal(t, c.SetLogLevel(t.Context(), protocol.LogError), nil)
		wantDone(t, c)
		equal(t, heard.all(), []string{"notifications/message", "error1", "shop/opened"})
	}
}
