package uritemplate

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

// TestMain seeds the properties. A -rapid.seed on the command line overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "6570"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const noMatch = "no match"

func describe(values []Value, ok bool) string {
	if !ok {
		return noMatch
	}
	var parts []string
	for _, v := range values {
		if v.IsList {
			parts = append(parts, fmt.Sprintf("%s=%q", v.Name, v.List))
		} else {
			parts = append(parts, v.Name+"="+v.Text)
		}
	}
	return strings.Join(parts, "; ")
}

var matchCases = []struct{ template, uri, want string }{
	{"a://fixed", "a://fixed", ""},
	{"a://fixed", "a://fixed?x=1", noMatch},

	{"a://{id}", "a://7", "id=7"},
	{"a://{id}", "a://", noMatch},
	{"a://{id}", "a://7/8", noMatch},
	{"a://{id}", "a://7?x=1", noMatch},
	{"a://{id}", "a://7#x", noMatch},
	{"a://{id}", "a://São Paulo, BR", "id=São Paulo, BR"},
	{"a://{x,y}", "a://1,2", "x=1; y=2"},
	{"a://{x,y}", "a://1,2,3", noMatch},
	{"a://{x}.({y})", "a://1.(2)", "x=1; y=2"},
	{"a://{x}.({y})", "a://1-(2)", noMatch},
	{"ab{x}ba", "aba", noMatch},

	{"a://{+path}", "a://x/y/z", "path=x/y/z"},
	{"a://{+path}", "a://", noMatch},
	{"a://{+url}", "a://b://c?d=e#f", "url=b://c?d=e#f"},
	{"a://{+path}/raw/{name}", "a://x/raw/y/raw/z", "path=x/raw/y; name=z"},
	{"a://{name}{.ext}", "a://x.tar.gz", "name=x.tar; ext=gz"},
	{"a://x{.ext}", "a://x", noMatch},
	{"a://x{/y,z}", "a://x/1/2", "y=1; z=2"},
	{"a://x{/y}", "a://x/", noMatch},

	{"a://x{/p*}", "a://x", "p=[]"},
	{"a://x{/p*}", "a://x/1/2%2F3", `p=["1" "2/3"]`},
	{"a://x{/p*}", "a://x//1", `p=["" "1"]`},
	{"a://x{/p*}", "a://xy", noMatch},
	{"a://x{/p*,last}", "a://x/1/2/3", `p=["1" "2"]; last=3`},

	{"a://x{?a,b}", "a://x", ""},
	{"a://x{?a,b}", "a://x?", ""},
	{"a://x{?a,b}", "a://x?b=2", "b=2"},
	{"a://x{?a,b}", "a://x?b=2&a=1", "a=1; b=2"},
	{"a://x{?a,b}", "a://x?a=&b", "a=; b="},
	{"a://x{?a,b}", "a://x?c=1&a=x=y;z&c=2", "a=x=y;z"},
	{"a://x{?a,b}", "a://x?a=1&a=2", noMatch},
	{"a://x{?a,b}", "a://x?a=1&%61=2", noMatch},
	{"a://x{?a,b}", "a://x?a=1#top", noMatch},
	{"a://x{?a,b}", "a://xy?a=1", noMatch},
	{"a://{+p}.md{?a}{&b}", "a://x/y.md?b=/?", "p=x/y; b=/?"},
	{"a://x?q={q}", "a://x?q=1+2", "q=1 2"},
	{"a://x?q={q}", "a://x?q=1&r=2", noMatch},

	{"a://{x}/{y}", "a://1%2F2/3", "x=1/2; y=3"},
	{"a://{x}", "a://%252e%252e", "x=%2e%2e"},
	{"a://{x}{?q}", "a://c++?q=c%2B%2B+%26+go", "x=c++; q=c++ & go"},
	{"a://{x}", "a://%zz", noMatch},
	{"a://{x}", "a://50%", noMatch},
	{"a://{x}", "a://%c0%ae", noMatch},
	{"a://x{/p*}", "a://x/%ff", noMatch},
	{"a://x{?q}", "a://x?q=%2", noMatch},
	{"a://{x}2{y}", "a://121%20", "x=1; y=1 "},
}

func TestMatch(t *testing.T) {
	for _, c := range matchCases {
		if got := describe(mustParse(t, c.template).Match(c.uri)); got != c.want {
			t.Errorf("%s on %s: got %q, want %q", c.template, c.uri, got, c.want)
		}
	}
}

// A matcher that backtracks would try some 10^25 divisions, and never return.
func TestMatchIsLinear(t *testing.T) {
	template := mustParse(t, "a://{+a}/{+b}/{+c}/{+d}/{+e}/{+f}!{g}")
	uri := "a://" + strings.Repeat("x/", 50_000)
	if _, ok := template.Match(uri); ok {
		t.Error("matched without the last variable")
	}
	if values, ok := template.Match(uri + "!end"); !ok || values[6].Text != "end" {
		t.Error("did not match with the last variable")
	}
}

// expansion is a random template, values for it, and the URI that they expand to.
type expansion struct {
	template, uri string
	values        []Value
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func (e *expansion) addExpression(t *rapid.T, name string) {
	operator := rapid.SampledFrom([]string{"", "+", ".", "/", "/*"}).Draw(t, "operator")
	text := rapid.StringN(1, 8, -1).Draw(t, name)
	v := Value{Name: name, Text: text}
	switch operator {
	case "/*":
		v = Value{Name: name, IsList: true, List: rapid.SliceOfN(rapid.String(), 0, 3).Draw(t, name)}
		e.template += "{/" + name + "*}"
		for _, element := range v.List {
			e.uri += "/" + escape(element)
		}
	case "+":
		e.template += "{+" + name + "}"
		e.uri += strings.ReplaceAll(escape(text), "%2F", "/")
	default:
		e.template += "{" + operator + name + "}"
		e.uri += operator + escape(text)
	}
	// No escaped value holds these literals, so the URI divides in one way only.
	literal := rapid.SampledFrom([]string{":", "/@", "$/"}).Draw(t, "literal")
	e.template, e.uri, e.values = e.template+literal, e.uri+literal, append(e.values, v)
}

func (e *expansion) addQuery(t *rapid.T) {
	e.template += "{?p,q}{&r}"
	var pairs []string
	for _, key := range []string{"p", "q", "r"} {
		if rapid.Bool().Draw(t, "has "+key) {
			text := rapid.String().Draw(t, key)
			e.values, pairs = append(e.values, Value{Name: key, Text: text}), append(pairs, key+"="+escape(text))
		}
	}
	if len(pairs) > 0 {
		e.uri += "?" + strings.Join(rapid.Permutation(pairs).Draw(t, "order"), "&")
	}
}

func TestMatchUndoesExpansion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := expansion{template: "a://", uri: "a://"}
		for i := range rapid.IntRange(0, 4).Draw(t, "expressions") {
			e.addExpression(t, fmt.Sprint("v", i))
		}
		if rapid.Bool().Draw(t, "query") {
			e.addQuery(t)
		}
		got, ok := mustParse(t, e.template).Match(e.uri)
		if diff := cmp.Diff(e.values, got, cmpopts.EquateEmpty()); !ok || diff != "" {
			t.Fatalf("%s on %s: matched %v (-want +got):\n%s", e.template, e.uri, ok, diff)
		}
	})
}

func FuzzMatch(f *testing.F) {
	for _, c := range matchCases {
		f.Add(c.template, c.uri)
	}
	f.Fuzz(func(t *testing.T, text, uri string) {
		template, err := Parse(text)
		if err != nil {
			return
		}
		values, ok := template.Match(uri)
		for _, v := range template.Vars() {
			i := slices.IndexFunc(values, func(value Value) bool { return value.Name == v.Name })
			if ok && !v.Optional && (i < 0 || values[i].IsList != v.List || !v.List && values[i].Text == "") {
				t.Errorf("matched with no value for %+v: %+v", v, values)
			}
		}
		var set Set[int]
		set.Put(template, 0)
		if ok && len(set.Candidates(uri)) != 1 {
			t.Errorf("it matches as %q, and is no candidate in a Set", describe(values, ok))
		}
	})
}
