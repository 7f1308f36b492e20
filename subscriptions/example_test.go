package subscriptions_test

import (
	"fmt"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A subscriber gets only what it asked for, and each change once however far behind it is.
func Example() {
	var hub subscriptions.Hub
	subscriber := hub.Subscribe(subscriptions.Events(protocol.Filter{URIs: []string{"book://1"}})...)
	defer subscriber.Close()

	for range 500 {
		hub.Publish(subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: "book://1"})
		hub.Publish(subscriptions.Event{Kind: subscriptions.ToolsChanged})
	}

	<-subscriber.Ready()
	for _, event := range subscriber.Take(nil) {
		fmt.Println(event.Kind, event.Key)
	}
	// Output: notifications/resources/updated book://1
}
