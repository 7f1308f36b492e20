package workload

import "strconv"

// The workloads that register as many entries as asked for, with [RegistrationTool] and [GrowTool].
const (
	ManyTools        Name = "many-tools"
	ManyResources    Name = "many-resources"
	ManyTemplates    Name = "many-templates"      // each with a prefix of its own
	ManyUnderOneRoot Name = "many-under-one-root" // templates that differ only after their variable
)

// The tools of the workloads that grow.
var (
	RegistrationTool = Tool{"registration", "Says what it cost to set the server up."}
	GrowTool         = Tool{"grow", "Registers the next entry."}
	DocumentedTool   = Tool{"documented", "Returns the word that it is given."}
)

// Registration is the result of [RegistrationTool].
type Registration struct {
	Nanoseconds int64 `json:"nanoseconds"`
	HeapBytes   int64 `json:"heap_bytes"` // still live afterwards
}

// Entry is a numbered tool, resource or template.
type Entry struct {
	Name string
	// The URI is Prefix alone for a resource, and has an id before Suffix for a template.
	Prefix, Suffix string
}

// EntryOf returns entry number i of a workload that grows.
func EntryOf(family Name, i int) Entry {
	entry := Entry{Name: "entry" + strconv.Itoa(i)}
	switch family {
	case ManyResources:
		entry.Prefix = "library://books/" + entry.Name
	case ManyTemplates:
		entry.Prefix = "library://shelves/" + entry.Name + "/books/"
	case ManyUnderOneRoot:
		entry.Prefix, entry.Suffix = "library://books/", "/editions/"+entry.Name
	}
	return entry
}

// URI is the entry's URI for an id, which is empty for a resource.
func (e Entry) URI(id string) string { return e.Prefix + id + e.Suffix }

// Answer names both the entry and the id, so that a wrong match shows.
func (e Entry) Answer(id string) string { return e.Name + " has book " + id }
