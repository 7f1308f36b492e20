package command

import (
	"log"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

const (
	modulePath  = "github.com/mcpfunc/mcpfunc"
	commandPath = modulePath + "/cmd/mcpfunc"
	// Without -trimpath, each new module cache would miss the build cache.
	goFlags = "GOFLAGS=-modcacherw -buildvcs=false -trimpath -ldflags=-s"
)

// An installation is mcpfunc on a user's machine.
type installation struct {
	program string   // the path of mcpfunc
	env     []string // in which the go command finds the library
	module  string   // a folder whose go.mod has the library, and mcpfunc as a tool
}

var (
	home       string
	installing sync.Once
	installed  *installation
)

func TestMain(m *testing.M) {
	var err error
	if home, err = os.MkdirTemp("", "mcpfunc-user-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}

// install installs mcpfunc, once for all the tests.
func install(t *testing.T) *installation {
	t.Helper()
	rig.Tool(t, "git")
	installing.Do(func() {
		repository := rig.Repository(t, filepath.Join(home, "repository"))
		env := append(rig.Outside(t, home), goFlags, "GOPRIVATE=github.com/mcpfunc", "GOBIN="+home, rig.Path())
		sh := rig.Shell{T: t, Dir: filepath.Join(home, "module"), Env: env}
		check(t, os.Mkdir(sh.Dir, 0o755))
		sh.Run("git", "config", "--global", "url."+rig.FileURL(repository.Dir)+".insteadOf", "https://"+modulePath)
		sh.Run("go", "install", commandPath+"@latest")
		sh.Run("go", "mod", "init", "example.com/shop")
		sh.Run("go", "get", "-tool", commandPath)
		installed = &installation{filepath.Join(home, "mcpfunc"), env, sh.Dir}
	})
	if installed == nil {
		t.Skip("mcpfunc is not installed; an earlier test says why")
	}
	return installed
}

// newModule returns a shell in a new module, example.com/shop, that has the library and a copy of a folder's files.
func (in *installation) newModule(t *testing.T, files string) rig.Shell {
	t.Helper()
	sh := rig.Shell{T: t, Dir: t.TempDir(), Env: in.env}
	check(t, os.CopyFS(sh.Dir, os.DirFS(in.module)))
	check(t, os.CopyFS(sh.Dir, os.DirFS(files)))
	return sh
}

func TestGoTool(t *testing.T) {
	sh := install(t).newModule(t, "../../examples/hello")
	// go tool ignores -trimpath, so only the checkout and the usual module cache find the build cache.
	sh.Env = []string{"GOWORK=off"}
	sh.Run("go", "mod", "edit", "-replace="+modulePath+"="+rig.Checkout())
	mentions(t, outcome(sh, "go", "tool", "mcpfunc", "dev", ".", "call", "greet", "name=Ada"), "Hello, Ada\n[exit status 0]")
}

// A version in the entry would have the go command ask the network each time that the host starts.
func TestAnEntryRunsTheVersionThatTheModuleRequires(t *testing.T) {
	sh := install(t).newModule(t, "../../examples/hello")
	mentions(t, outcome(sh, "go", "run", commandPath, "dev", ".", "config", "cursor"), `"`+commandPath+`",`, "[exit status 0]")
}
