package server_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
)

//go:embed arguments_test.go
var argumentsSource []byte

// wantRegistration checks that adding a tool fails with an error that says want, or succeeds if want is empty.
func wantRegistration(t *testing.T, want string, fn any, options ...server.Option) {
	t.Helper()
	s := server.New("test", server.WithSource(fstest.MapFS{"arguments_test.go": {Data: argumentsSource}}))
	err := s.AddTool(fn, append(options, server.Name("tool"))...)
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q", err, want)
	}
}

type (
	selfReading struct{ Query string }
	selfWriting struct{ Query string }
)

func (a *selfReading) UnmarshalJSON(data []byte) error {
	type plain selfReading
	return json.Unmarshal(data, (*plain)(a))
}

func (selfWriting) MarshalJSON() ([]byte, error) { return []byte(`"redacted"`), nil }

func TestArgumentsWithJSONMethods(t *testing.T) {
	wantRegistration(t, "UnmarshalJSON", func(args selfReading) {})
	wantRegistration(t, "", func(args *selfReading) {}, server.Params("filter"))
	// These have no names, so only their fields can be the arguments.
	wantRegistration(t, "", func(selfReading) {}, server.InputSchema(handwritten.MustCompile(`{"type":"object"}`)))
	wantRegistration(t, "", func(selfWriting) {})
}

func TestLiteralInsideALiteral(t *testing.T) {
	wantRegistration(t, "", func(c *server.Context, n int) { _ = func(ctx context.Context, m int) {} })
}

func TestADoubtMattersOnlyIfTheSourceIsNeeded(t *testing.T) {
	plain := []any{func(width int) {}, func(height int) {}}[0]
	whole := []any{func(a selfWriting) {}, func(b selfWriting) {}}[0]
	described, named := server.Description("Measures."), server.Params("width")
	wantRegistration(t, "cannot tell", plain, described)
	wantRegistration(t, "cannot tell", plain, named)
	wantRegistration(t, "", plain, described, named)
	wantRegistration(t, "cannot tell", whole)
	wantRegistration(t, "", whole, described)
}

func TestLocalTypesOfOneName(t *testing.T) {
	_ = func() any {
		// One.
		type In struct{ A int }
		return In{}
	}
	// Another.
	type In struct{ A int }
	wantRegistration(t, "rename one of these types", func(In) {})
}
