package frame

import (
	"fmt"
	"time"
)

// Comment is a line that keeps a stream of events alive and means nothing.
const Comment = ":\n\n"

var (
	eventHead = []byte("event: message\ndata: ")
	// EventTail ends an event.
	EventTail = []byte("\n\n")
)

// EventHead begins the event that carries a message, which must be one line. id may be empty.
func EventHead(id string) []byte {
	if id == "" {
		return eventHead
	}
	return append([]byte("id: "+id+"\n"), eventHead...)
}

// Event returns a whole event with one line of data.
func Event(name, data string) []byte { return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, data) }

// Primer returns an event with no data, which gives a client an id to resume from.
func Primer(id string, retry time.Duration) []byte {
	return fmt.Appendf(nil, "id: %s\nretry: %d\ndata: \n\n", id, retry.Milliseconds())
}
