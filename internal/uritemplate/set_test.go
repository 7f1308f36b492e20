package uritemplate

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func matching(s *Set[string], uri string) []string {
	var found []string
	for _, v := range s.Candidates(uri) {
		if template, err := Parse(v); err == nil && !template.isFixed() {
			if _, ok := template.Match(uri); !ok {
				continue
			}
		}
		found = append(found, v)
	}
	return found
}

func TestMostSpecificFirstInAnyOrderOfPut(t *testing.T) {
	want := []string{
		"a://books/1.md",
		"a://books/1.md{?q}",
		"a://books/{id}.md",
		"a://books/{id}.md{?q}",
		"a://books/{id}",
		"a://books/{name}",
		"a://books/{+path}",
		"a://books{/path*}",
		"a://{kind}/{id}",
		"{+all}",
	}
	rapid.Check(t, func(t *rapid.T) {
		var s Set[string]
		for _, text := range rapid.Permutation(append(want, "a://books/2.md", "a://{one}", "b://{+x}")).Draw(t, "order") {
			s.Put(mustParse(t, text), text)
		}
		if got := matching(&s, want[0]); !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestPutReplacesAndDeleteRemoves(t *testing.T) {
	for _, text := range []string{"a://1", "a://{x}", "a://{x}{?q}"} {
		var s Set[string]
		s.Delete(text)
		s.Delete("{malformed")
		s.Put(mustParse(t, "a://{+sibling}"), "sibling")
		s.Put(mustParse(t, text), "old")
		s.Put(mustParse(t, text), "new")
		if got := matching(&s, "a://1"); !slices.Equal(got, []string{"new", "sibling"}) {
			t.Errorf("%s, replaced: got %q", text, got)
		}
		s.Delete(text)
		if got := matching(&s, "a://1"); !slices.Equal(got, []string{"sibling"}) {
			t.Errorf("%s, deleted: got %q", text, got)
		}
		s.Delete("a://{+sibling}")
		if left := slices.Concat(s.plain.lengths(), s.queried.lengths()); len(left) > 0 {
			t.Errorf("%s: an empty Set keeps prefixes of lengths %v", text, left)
		}
	}
}

func TestLookupTriesOnlyItsOwnTemplate(t *testing.T) {
	var s Set[string]
	for i := range 10_000 {
		for _, format := range []string{"a://shelf%d/{id}", "b://{id}/part%d"} {
			text := fmt.Sprintf(format, i)
			s.Put(mustParse(t, text), text)
		}
	}
	for uri, want := range map[string]string{"a://shelf5812/x": "a://shelf5812/{id}", "b://x/part77": "b://{id}/part77"} {
		tried := appendCandidates(nil, &s.plain, uri)
		if got := matching(&s, uri); len(tried) != 1 || !slices.Equal(got, []string{want}) {
			t.Errorf("%s: tried %d templates and found %q", uri, len(tried), got)
		}
	}
	if lengths := s.plain.lengths(); len(lengths) != 5 {
		t.Errorf("a lookup probes prefixes of lengths %v", lengths)
	}
}

func TestReadersNeverMissATemplateThatStays(t *testing.T) {
	var (
		s  Set[string]
		wg sync.WaitGroup
	)
	stays := mustParse(t, "a://{x}")
	s.Put(stays, "stays")
	for range 2 {
		wg.Go(func() {
			for range 2000 {
				if got := matching(&s, "a://1"); !slices.Contains(got, "stays") {
					t.Errorf("got %q", got)
					return
				}
			}
		})
	}
	for range 500 {
		for _, text := range []string{"a://{y}", "a:{+y}", "a://{y}1"} {
			s.Put(mustParse(t, text), "goes")
			s.Put(stays, "stays")
			s.Delete(text)
		}
	}
	wg.Wait()
}
