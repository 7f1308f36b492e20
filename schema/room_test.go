package schema_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/schema"
)

type (
	// Roomy takes 4 KiB, though its JSON may be {}.
	Roomy struct {
		Cells [256]string `json:"cells,omitzero"`
		N     int         `json:"n,omitempty"`
	}
	embedsRoomy struct{ *Roomy }
)

func decodeMany(t reflect.Type, item string, count int) error {
	sent := `{"v":[` + strings.Repeat(item+",", count-1) + item + `]}`
	_, err := must(schema.NewInput(t, schema.Options{})).Decode([]byte(sent))
	return err
}

func TestShortJSONCannotFillTheMemory(t *testing.T) {
	for _, c := range []struct {
		typ  reflect.Type
		item string
	}{
		{holderOf[[]Roomy](``), `{}`},
		{holderOf[[]*Roomy](``), `"{}"`},
		{holderOf[[]embedsRoomy](``), `{"n":1}`},
		{holderOf[[]map[string]Roomy](``), `{"":{}}`},
		{holderOf[[]map[string]int](``), `{"":0}`},
		{holderOf[any](``), `{"":0}`},
	} {
		if err := decodeMany(c.typ, c.item, 2000); err != nil {
			t.Errorf("a few of %s for %v: %v", c.item, c.typ, err)
		}
		wantError(t, decodeMany(c.typ, c.item, 200_000), "once decoded they are over the limit")
	}
}

func TestTheDensestPlainListsFit(t *testing.T) {
	for typ, item := range map[reflect.Type]string{holderOf[[]*int](``): `0`, holderOf[[]string](``): `""`, holderOf[any](``): `0`} {
		if err := decodeMany(typ, item, 1_200_000); err != nil {
			t.Errorf("%v: %v", typ, err)
		}
	}
}
