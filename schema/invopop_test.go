package schema_test

import (
	"encoding/json"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
)

type documented struct {
	Name string `json:"name"`
	Code string `json:"code"`
}

func (documented) GetFieldDocString(name string) string { return "About " + name + "." }

func (documented) JSONSchemaProperty(name string) any {
	if name == "code" {
		return time.Time{}
	}
	return nil
}

// writtenForInvopop has every tag that means the same here as there.
type writtenForInvopop struct {
	Text    string    `json:"text" jsonschema:"required,title=T,description=One\\, two,minLength=1,maxLength=9,pattern=^a,format=hostname,readOnly=true,writeOnly=true,example=ab"`
	Choice  string    `json:"choice,omitempty" jsonschema:"enum=a,enum=b,default=a" jsonschema_description:"Pick."`
	Number  float64   `json:"number" jsonschema:"minimum=1,maximum=9,exclusiveMinimum=0,exclusiveMaximum=10,multipleOf=0.5,example=2"`
	Count   int       `json:"count,omitempty" jsonschema:"required,enum=1,enum=2,default=1"`
	Flag    bool      `json:"flag,omitempty" jsonschema:"default=true"`
	List    []string  `json:"list" jsonschema:"minItems=1,maxItems=3,uniqueItems=true,enum=a,enum=b,format=hostname"`
	When    time.Time `json:"when"`
	Link    url.URL   `json:"link"`
	Bytes   []byte    `json:"bytes"`
	Typed   any       `json:"typed" jsonschema:"type=string,minLength=2"`
	Quoted  int       `json:"quoted" jsonschema:"type=string"`
	OneOf   any       `json:"oneOf" jsonschema:"oneof_type=string;boolean"`
	AnyOf   any       `json:"anyOf" jsonschema:"anyof_type=string;number"`
	Extra   string    `json:"extra" jsonschema_extras:"x-unit=cm,foo=a,foo=b,hidden=true,deprecated=true"`
	Least   int       `json:"least" jsonschema_extras:"minimum=3"`
	Hidden  string    `json:"hidden" jsonschema:"-"`
	Methods documented
	Groups  struct {
		ID    string `json:"id,omitempty" jsonschema:"oneof_required=by_id"`
		Owner string `json:"owner,omitempty" jsonschema:"oneof_required=by_name,anyof_required=named"`
		Name  string `json:"name,omitempty" jsonschema:"oneof_required=by_name"`
	} `json:"groups"`
	pair
}

func parsed(text []byte) (value any) {
	if err := json.Unmarshal(text, &value); err != nil {
		panic(err)
	}
	return value
}

func TestSchemasAreThoseOfInvopop(t *testing.T) {
	for _, byTag := range []bool{false, true} {
		reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: byTag}
		theirs := reflector.Reflect(writtenForInvopop{})
		theirs.Version = ""
		ours := must(schema.NewInput(reflect.TypeFor[writtenForInvopop](), schema.Options{Types: &schema.Types{RequiredByTag: byTag}}))
		if diff := cmp.Diff(parsed(must(json.Marshal(theirs))), parsed(ours.JSON())); diff != "" {
			t.Errorf("required by tag %v (-invopop +ours):\n%s", byTag, diff)
		}
	}
}

// TestRepairsToInvopop lists where the schemas differ, since invopop's would lose something or break a client.
func TestRepairsToInvopop(t *testing.T) {
	for repair, c := range map[string]struct {
		typ  reflect.Type
		want string
	}{
		"a comma does not cut text":        {holderOf[int](`jsonschema:"description=One, two,minimum=1"`), `{"type":"integer","description":"One, two","minimum":1}`},
		"nor a pattern":                    {holderOf[string](`jsonschema:"pattern=^a{1,3}$"`), `{"type":"string","pattern":"^a{1,3}$"}`},
		"prose is a description":           {holderOf[int](`jsonschema:"how many, at most; 0=all"`), `{"type":"integer","description":"how many, at most; 0=all"}`},
		"even one word":                    {holderOf[string](`jsonschema:"title"`), `{"type":"string","description":"title"}`},
		"or after a flag":                  {holderOf[int](`jsonschema:"required,the page number"`), `{"type":"integer","description":"the page number"}`},
		"a pattern is ECMA-262":            {holderOf[string](`jsonschema:"pattern=^\\d\\-(?i)a$"`), `{"type":"string","pattern":"^\\d-[aA]$"}`},
		"null is under anyOf":              {holderOf[string](`jsonschema:"nullable"`), `{"anyOf":[{"type":"string"},{"type":"null"}]}`},
		"no reference dangles":             {holderOf[any](`jsonschema:"anchor=a,oneof_ref=#/$defs/A;#/$defs/B,anyof_ref=#/$defs/C"`), `{}`},
		"an enum does not list nothing":    {holderOf[string](`jsonschema:"enum=,enum=a"`), `{"type":"string","enum":["a"]}`},
		"a sized integer has its range":    {holderOf[uint8](``), `{"type":"integer","minimum":0,"maximum":255}`},
		"an id may be sent in quotes":      {holderOf[int64](``), `{"anyOf":[{"type":"integer"},{"type":"string","pattern":"^-?[0-9]+$"}]}`},
		"a duration has units":             {holderOf[time.Duration](``), `{"type":"string","description":"A duration such as \"1m30s\"."}`},
		"an array says what its items are": {holderOf[any](`jsonschema:"type=array"`), `{"type":"array","items":{}}`},
	} {
		t.Run(repair, func(t *testing.T) {
			wantText(t, propertyOf(must(schema.NewInput(c.typ, schema.Options{})).JSON()), c.want)
		})
	}
	for _, slip := range []string{"requird", "descrption=A.", "enum=a,b", "minLength", "required, description=A"} {
		_, err := schema.NewInput(holderOf[string](`jsonschema:"`+slip+`"`), schema.Options{})
		wantError(t, err, "jsonschema tag")
	}
}

func TestInvopopsTagsAreEnforced(t *testing.T) {
	in := must(schema.NewInput(reflect.TypeFor[writtenForInvopop](), schema.Options{Types: &schema.Types{RequiredByTag: true}}))
	for sent, want := range map[string]string{
		`"typed":"a"`:                        "typed: expected at least 2 characters",
		`"oneOf":[1]`:                        "oneOf: expected",
		`"least":2`:                          "least: expected at least 3",
		`"groups":{"id":"a"}`:                "groups: expected at least one of these: owner",
		`"groups":{"owner":"a"}`:             "groups: expected exactly one of these: id, owner with name",
		`"Methods":{"code":"not some time"}`: "Methods.code: expected a date and time",
	} {
		_, err := in.Decode([]byte(`{"text":"a","count":1,` + sent + `}`))
		wantError(t, err, want)
	}
	got := must(in.Decode([]byte(`{"text":"a","count":1,"quoted":"7","groups":{"owner":"a","name":"b"}}`))).Interface().(writtenForInvopop)
	if got.Quoted != 7 || got.Groups.Name != "b" {
		t.Errorf("got %+v", got)
	}
}

func TestADocumentReplacesTagsThatAreNotOurs(t *testing.T) {
	document := handwritten.MustCompile(`{"type":"object","properties":{"v":{"type":"string","format":"uri"}}}`)
	typ := holderOf[string](`jsonschema:"minimum=1,other=x"`)
	in := must(schema.NewInput(typ, schema.Options{Document: document}))
	out := must(schema.NewOutput(typ, schema.Options{Document: document}))
	wantText(t, must(out.Append(nil, must(in.Decode([]byte(`{"v":"a b"}`))))), `{"v":"a b"}`)
	wantText(t, out.JSON(), `{"type":"object","properties":{"v":{"type":"string"}}}`)
}
