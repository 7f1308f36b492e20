package loose_test

import (
	"flag"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

func TestNumbersAgreeWithExactArithmetic(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	// Few distinct digits make for many ties.
	numbers := rapid.StringMatching(`-?(0|[12][01]{0,3})(\.[01]{1,4})?([eE][-+]?0?[0-4])?`)
	exact := func(text string) *big.Rat {
		n, _ := new(big.Rat).SetString(text)
		return n
	}
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(numbers, 10, 10).Draw(t, "numbers")
		for _, a := range texts {
			n := loose.ParseNumber([]byte(a))
			if n.IsInteger() != exact(a).IsInt() || exact(string(n.Plain())).Cmp(exact(a)) != 0 {
				t.Fatalf("%s: IsInteger = %v, Plain = %s", a, n.IsInteger(), n.Plain())
			}
			for _, b := range append(texts, string(n.Plain())) {
				if got, want := n.Compare(loose.ParseNumber([]byte(b))), exact(a).Cmp(exact(b)); got != want {
					t.Fatalf("%s against %s = %d, want %d", a, b, got, want)
				}
			}
		}
	})
}
