package proxy

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"text/template"
	"time"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

// readTimeout is longer than the 15 seconds between the server's keep-alive comments.
const readTimeout = 22 * time.Second

// startNginx returns the URL of a proxy for upstream.
func startNginx(t *testing.T, upstream string) string {
	t.Helper()
	dir, port := t.TempDir(), rig.FreePort(t)
	var config bytes.Buffer
	check(t, template.Must(template.ParseFiles("testdata/nginx.conf")).Execute(&config, map[string]any{
		"Port": port, "Upstream": upstream, "ReadTimeout": readTimeout,
	}))
	file := filepath.Join(dir, "nginx.conf")
	check(t, os.WriteFile(file, config.Bytes(), 0o600))
	rig.Serve(t, rig.Command(t, "nginx", "-p", dir, "-c", file, "-e", "stderr"), port)
	return "http://127.0.0.1:" + port
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
