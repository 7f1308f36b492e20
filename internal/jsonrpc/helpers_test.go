package jsonrpc_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	nov24 = protocol.Revision20241105
	mar25 = protocol.Revision20250326
	jun25 = protocol.Revision20250618
	nov25 = protocol.Revision20251125
	jul26 = protocol.Revision20260728
)

var one = protocol.IntID(1)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(t *testing.T, data []byte) *jsonrpc.Message {
	t.Helper()
	m, failure := jsonrpc.Parse(data)
	if failure != nil {
		t.Fatalf("Parse(%s): %v", data, failure)
	}
	return m
}

// sameJSON compares two texts as JSON, leaving out any member that is spelled as one of ignored.
func sameJSON(t *testing.T, got []byte, want string, ignored ...string) {
	t.Helper()
	var gotValue, wantValue any
	if json.Unmarshal(got, &gotValue) != nil || json.Unmarshal([]byte(want), &wantValue) != nil {
		t.Fatalf("got %s, want %s", got, want)
	}
	ignore := cmpopts.IgnoreMapEntries(func(key string, value any) bool {
		return slices.Contains(ignored, fmt.Sprintf("%q:%s", key, must(json.Marshal(value))))
	})
	if diff := cmp.Diff(wantValue, gotValue, ignore); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// encode returns a whole message that has body as its result, or else as its params.
func encode(r protocol.Revision, method string, body any) ([]byte, error) {
	if result, ok := body.(protocol.Result); ok {
		return jsonrpc.For(r).AppendResult(nil, one, result)
	}
	if strings.HasPrefix(method, "notifications/") {
		return jsonrpc.For(r).AppendRequest(nil, protocol.ID{}, method, body)
	}
	return jsonrpc.For(r).AppendRequest(nil, one, method, body)
}
