// Package subscriptions carries change events from those who publish them to
// those who listen.
//
// An [Event] is a cue to fetch something again, never the thing itself. That
// is what lets a [Hub] publish without waiting: when a subscriber is slow, its
// unsent duplicates merge, the last change still arrives, and it never holds
// more events than it asked for.
//
// A server has a Hub of its own, so most programs never import this package.
// Implement [Bus] to carry events between processes.
package subscriptions

import (
	"context"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// An Event says that something changed. Equal events merge.
type Event struct {
	Kind Kind
	Key  string // the URI of a ResourceUpdated; empty for a list
}

// A Kind is a type of event, named by the method of its notification.
type Kind string

// The kinds of event in the core protocol.
const (
	ToolsChanged     Kind = protocol.NotificationToolsChanged
	PromptsChanged   Kind = protocol.NotificationPromptsChanged
	ResourcesChanged Kind = protocol.NotificationResourcesChanged
	ResourceUpdated  Kind = protocol.NotificationResourceUpdated

	// Missed says that events may have been lost. Publishing it gives every
	// subscriber each event that it asked for.
	Missed Kind = "missed"
)

// Events returns the events that a filter selects.
func Events(f protocol.Filter) []Event {
	events := make([]Event, 0, len(f.URIs)+1)
	if f.Tools {
		events = append(events, Event{Kind: ToolsChanged})
	}
	if f.Prompts {
		events = append(events, Event{Kind: PromptsChanged})
	}
	if f.Resources {
		events = append(events, Event{Kind: ResourcesChanged})
	}
	for _, uri := range f.URIs {
		events = append(events, Event{ResourceUpdated, uri})
	}
	return events
}

// A Bus carries events between the processes that serve one service.
type Bus interface {
	// Publish sends an event to the other processes. It must not wait.
	Publish(Event)
	// Run calls deliver with each event from another process, and with a
	// Missed event after any gap, until ctx ends.
	Run(ctx context.Context, deliver func(Event))
}
