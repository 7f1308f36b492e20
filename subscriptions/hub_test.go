package subscriptions_test

import (
	"flag"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

type event = subscriptions.Event

var (
	tools     = event{Kind: subscriptions.ToolsChanged}
	prompts   = event{Kind: subscriptions.PromptsChanged}
	resources = event{Kind: subscriptions.ResourcesChanged}
	bookA     = event{Kind: subscriptions.ResourceUpdated, Key: "book://a"}
	bookB     = event{Kind: subscriptions.ResourceUpdated, Key: "book://b"}
	all       = []event{tools, prompts, resources, bookA, bookB}
)

// TestMain seeds the model test; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestFiltersSelectEvents(t *testing.T) {
	for _, c := range []struct {
		filter protocol.Filter
		want   []event
	}{
		{protocol.Filter{}, nil},
		{protocol.Filter{Tools: true}, []event{tools}},
		{protocol.Filter{Prompts: true}, []event{prompts}},
		{protocol.Filter{Resources: true}, []event{resources}},
		{protocol.Filter{URIs: []string{"book://b", "book://b", "book://"}}, []event{bookB}},
	} {
		var hub subscriptions.Hub
		subscriber := hub.Subscribe(subscriptions.Events(c.filter)...)
		for _, e := range all {
			hub.Publish(e)
		}
		if got := subscriber.Take(nil); !slices.Equal(got, c.want) {
			t.Errorf("%+v got %v, want %v", c.filter, got, c.want)
		}
	}
}

func TestMissedGivesEachSubscriberAllThatItAskedFor(t *testing.T) {
	var hub subscriptions.Hub
	both, one := hub.Subscribe(tools, bookA), hub.Subscribe(bookB)
	hub.Publish(bookA)
	hub.Publish(event{Kind: subscriptions.Missed})
	if got, want := one.Take(both.Take(nil)), []event{bookA, tools, bookB}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A model is what one subscriber should hold.
type model struct {
	*subscriptions.Subscriber
	asked  map[event]bool
	queue  []event
	closed bool
}

func (m *model) offer(e event) {
	if m.asked[e] && !slices.Contains(m.queue, e) {
		m.queue = append(m.queue, e)
	}
}

func TestHubAgreesWithAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var hub subscriptions.Hub
		var models []*model
		for range 3 {
			models = append(models, &model{Subscriber: hub.Subscribe(tools), asked: map[event]bool{tools: true}})
		}
		for range 100 {
			m, e := models[rapid.IntRange(0, 2).Draw(t, "subscriber")], rapid.SampledFrom(all).Draw(t, "event")
			switch step := rapid.IntRange(0, 30).Draw(t, "step"); {
			case step == 17:
				m.Close()
				m.asked, m.queue, m.closed = map[event]bool{}, nil, true
			case step%5 == 0:
				m.Add(e)
				m.asked[e] = !m.closed
			case step%5 == 1:
				hub.Publish(e)
				for _, m := range models {
					m.offer(e)
				}
			case step%5 == 2:
				m.Offer(e)
				m.offer(e)
			case step%5 == 3:
				m.Remove(e)
				m.asked[e], m.queue = false, slices.DeleteFunc(m.queue, func(q event) bool { return q == e })
			default:
				var got []event
				select {
				case <-m.Ready():
					got = m.Take(nil)
				default:
				}
				if !slices.Equal(got, m.queue) {
					t.Fatalf("took %v, want %v", got, m.queue)
				}
				m.queue = nil
			}
		}
	})
}

func TestAStalledSubscriberHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const publishers, changes = 4, 500
		var (
			hub           subscriptions.Hub
			version, seen atomic.Int64
			group         sync.WaitGroup
		)
		stalled, live := hub.Subscribe(bookA), hub.Subscribe(bookA)
		go func() {
			for {
				select {
				case <-live.Ready():
					for range live.Take(nil) {
						seen.Store(version.Load())
					}
				case <-t.Context().Done():
					return
				}
			}
		}()
		for range publishers {
			group.Go(func() {
				for range changes {
					passing := hub.Subscribe(bookA)
					version.Add(1)
					hub.Publish(bookA)
					passing.Close()
				}
			})
		}
		group.Wait()
		synctest.Wait()
		if got := seen.Load(); got != publishers*changes {
			t.Errorf("the live subscriber last saw version %d, want %d", got, publishers*changes)
		}
		if got := stalled.Take(nil); !slices.Equal(got, []event{bookA}) {
			t.Errorf("the stalled subscriber holds %d events, want 1", len(got))
		}
	})
}

func TestAURIMatchesHoweverItsPunctuationIsEscaped(t *testing.T) {
	for _, pair := range []struct {
		subscribed, published string
		arrives               bool
	}{
		{"docs:///a%20(1).md", "docs:///a%20%281%29.md", true},
		{"wiki://pages/C%2b%2B", "wiki://pages/C++", true},
		{"wiki://pages/a%2Fb", "wiki://pages/a/b", false},
		{"wiki://pages/a%2540b", "wiki://pages/a@b", false},
		{"wiki://find?q=C%2B%2B", "wiki://find?q=C++", false},
	} {
		var hub subscriptions.Hub
		s := hub.Subscribe(subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: pair.subscribed})
		hub.Publish(subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: pair.published})
		if got := s.Take(nil); (len(got) == 1 && got[0].Key == pair.subscribed) != pair.arrives {
			t.Errorf("%+v: got %v", pair, got)
		}
	}
}
