package check

import (
	"errors"
	"slices"
)

// Listed is an entry of any list.
type Listed struct{ Name, Description string }

// Pages gathers a list, page by page.
type Pages struct {
	Entries []Listed
	Next    string // the cursor, or empty after the last page
}

// Add is the [Message] that expects one more page.
func (p *Pages) Add(body []byte, id string) error {
	type page struct {
		Tools, Resources, ResourceTemplates []Listed
		NextCursor                          string
	}
	return resultOf(func(result page) error {
		entries := slices.Concat(result.Tools, result.Resources, result.ResourceTemplates)
		if len(entries) == 0 {
			return errors.New("the page is empty")
		}
		p.Entries, p.Next = append(p.Entries, entries...), result.NextCursor
		return nil
	})(body, id)
}
