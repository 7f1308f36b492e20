package schema_test

import "testing"

func TestRecursiveNamesakesKeepTheirOwnDefinitions(t *testing.T) {
	type outer = link
	type link struct {
		Next *link `json:"next"`
		N    int   `json:"n"`
	}
	in := inputOf[struct {
		A outer
		B link
	}]()
	published := compileOracle(t, in.JSON())
	for sent, valid := range map[string]bool{
		`{"A":{"next":{}},"B":{"n":1,"next":{"n":2}}}`: true,
		`{"A":{"next":{"n":2}},"B":{"n":1}}`:           false,
		`{"A":{},"B":{"n":1,"next":{}}}`:               false,
	} {
		if err := verdict(published, []byte(sent)); (err == nil) != valid {
			t.Errorf("%s against %s: %v", sent, in.JSON(), err)
		}
	}
}
