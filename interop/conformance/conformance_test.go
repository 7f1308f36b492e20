package conformance

import (
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

func TestEverything(t *testing.T) {
	Run(t, rig.ServeHTTP(t, rig.Build(t, rig.Everything))+"/mcp")
}
