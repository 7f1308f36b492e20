package workload

import (
	"runtime"
	"runtime/debug"
	"strconv"
)

// Shelf is a resource template with one variable, id.
type Shelf struct {
	Name   string
	Prefix string // of every URI on the shelf; the id follows it
}

// Shelves returns the 100 templates.
func Shelves() []Shelf {
	shelves := make([]Shelf, 100)
	for i := range shelves {
		name := "shelf" + strconv.Itoa(i)
		shelves[i] = Shelf{name, "library://shelves/" + name + "/books/"}
	}
	return shelves
}

// Template is the shelf's URI template.
func (s Shelf) Template() string { return s.Prefix + "{id}" }

// Read names both the shelf and the id, so that a wrong match shows.
func (s Shelf) Read(id string) string {
	return "Book " + id + " is on " + s.Name + ".\nThe card says \"café edition, slightly foxed\"."
}

// WatchedURI is the resource that every listen stream subscribes to.
const WatchedURI = "library://stock"

// WatchedPrefix begins the URIs of streams that each have a resource to themselves.
const WatchedPrefix = WatchedURI + "/"

// ReadWatched is the content of [WatchedURI].
func ReadWatched() string { return "All titles are in stock." }

// Done is the result of [TouchTool] and [CollectTool].
const Done = "done"

// TouchArgs are the arguments of [TouchTool].
type TouchArgs struct {
	URI string `json:"uri" doc:"The resource that changed."`
}

// Collect does at once what the runtime does to an idle process within
// minutes, so that resident memory shows what is held and not what was littered.
func Collect() string {
	runtime.GC() // a sync.Pool empties on the second collection
	debug.FreeOSMemory()
	return Done
}
