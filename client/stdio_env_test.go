//go:build unix

package client_test

import (
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
)

func TestAChildGetsNoSecretsUnasked(t *testing.T) {
	t.Setenv("API_KEY", "hunter2")
	var printed strings.Builder
	_, _ = client.Connect(t.Context(), client.Stdio{Command: "sh", Args: []string{"-c", "env >&2"}, Env: []string{"GIVEN=yes"}, Stderr: &printed})
	if env := printed.String(); strings.Contains(env, "hunter2") || !strings.Contains(env, "GIVEN=yes") || !strings.Contains(env, "PATH=") {
		t.Errorf("the child's environment:\n%s", env)
	}
}
