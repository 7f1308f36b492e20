package check_test

import (
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/bench/internal/check"
)

func TestWideChecksTellRightFromWrong(t *testing.T) {
	const done = `{"status":"completed","result":{"content":[{"type":"text","text":"yes"}]}}`
	polled := check.TaskPolled(check.Text("yes"), new(bool))
	tests := []struct {
		name           string
		verify         check.Message
		result         string
		replace, wrong string
	}{
		{"failure", check.Failure("out"), `{"isError":true,"content":[{"type":"text","text":"out"}]}`, "true", "false"},
		{"blob", check.Blob("a:b", []byte("abc")), `{"contents":[{"uri":"a:b","blob":"YWJj"}]}`, "YWJj", "YWJk"},
		{"prompt", check.Prompt("hi"), `{"messages":[{"role":"user","content":{"type":"text","text":"hi"}}]}`, "user", "assistant"},
		{"completion", check.Completion([]string{"a", "b"}), `{"completion":{"values":["a","b"]}}`, `,"b"`, ""},
		{"page", new(check.Pages).Add, `{"tools":[{"name":"a"}]}`, `{"name":"a"}`, ""},
		{"task started", check.TaskStarted(new(string)), `{"taskId":"t"}`, "taskId", "content"},
		{"task status", polled, done, "completed", "failed"},
		{"task result", polled, done, "yes", "no"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			reply := `{"jsonrpc":"2.0","id":7,"result":` + test.result + "}"
			if err := test.verify([]byte(reply), "7"); err != nil {
				t.Error(err)
			}
			if wrong := strings.Replace(reply, test.replace, test.wrong, 1); test.verify([]byte(wrong), "7") == nil {
				t.Errorf("%s passed", wrong)
			}
		})
	}
}
