// Package spectest checks messages against the official JSON Schemas of the protocol.
//
// The schemas are not part of this module. MCP_SCHEMA_DIR names a directory
// that holds <revision>/schema.json for each revision, and 2026-07-28/examples.
// Where CI is set, every func here fails the test if MCP_SCHEMA_DIR is not.
package spectest

import (
	"bytes"
	"os"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfunc/mcpfunc/protocol"
)

const unset = "MCP_SCHEMA_DIR is not set: it names the directory of the official MCP schemas"

// Require returns the directory of the schemas, or skips the test if there is none.
func Require(t testing.TB) string {
	t.Helper()
	dir := directory(t)
	if dir == "" {
		t.Skip(unset)
	}
	return dir
}

// Validate fails the test, without stopping it, unless one whole JSON-RPC
// message or batch fits the most specific definition in the revision's schema.
// requestMethod is the method that a result answers, and is otherwise ignored.
// A method that the schema does not know, such as "", is checked as plain
// JSON-RPC. Without the schemas, Validate does nothing.
func Validate(t testing.TB, revision protocol.Revision, requestMethod string, message []byte) {
	t.Helper()
	validate(t, source{revision: revision}, requestMethod, message)
}

// ValidateExact is Validate, and also refuses any member that the revision does not define.
func ValidateExact(t testing.TB, revision protocol.Revision, requestMethod string, message []byte) {
	t.Helper()
	validate(t, source{revision: revision, closed: true}, requestMethod, message)
}

func validate(t testing.TB, from source, requestMethod string, message []byte) {
	t.Helper()
	if from.dir = directory(t); from.dir == "" {
		return
	}
	s, err := load(from)
	if err != nil {
		t.Errorf("reading the schema of %q: %v", from.revision, err)
		return
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(message))
	if err == nil {
		err = s.checkMessage(requestMethod, value)
	}
	if err != nil {
		t.Errorf("not a valid %s message: %.2000s\n%v", from.revision, message, err)
	}
}

func directory(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("MCP_SCHEMA_DIR")
	if dir == "" && os.Getenv("CI") != "" {
		t.Error(unset)
	}
	return dir
}
