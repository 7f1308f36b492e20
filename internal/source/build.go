package source

import (
	"bytes"
	"go/build"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// binary describes how the running program was built.
type binary struct {
	// mainPath is the import path of package main, or of the package under
	// test. It is "" for a program built from a list of files.
	mainPath string
	isTest   bool
	// checkouts are the likely names of the root packages of modules built from
	// a working directory, which may itself have any name.
	checkouts []string
	context   build.Context
}

// fileListPath is the import path of a package built from a list of files.
const fileListPath = "command-line-arguments"

var running = sync.OnceValue(func() *binary {
	b := &binary{context: build.Default}
	b.context.GOOS, b.context.GOARCH = runtime.GOOS, runtime.GOARCH
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return b
	}
	b.mainPath, b.isTest = strings.CutSuffix(info.Path, ".test")
	if b.mainPath == fileListPath {
		b.mainPath = ""
	}
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if module == &info.Main || module.Replace != nil || module.Version == "(devel)" {
			b.checkouts = append(b.checkouts, likelyNames(module.Path)...)
		}
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "-tags":
			b.context.BuildTags = append(b.context.BuildTags, strings.Split(setting.Value, ",")...)
		case "-race", "-msan", "-asan":
			b.context.BuildTags = append(b.context.BuildTags, setting.Key[1:])
		case "CGO_ENABLED":
			b.context.CgoEnabled = setting.Value == "1"
		}
	}
	return b
})

// selects reports whether a file's name and build constraints admit it to b.
func (b *binary) selects(base string, src []byte) bool {
	if strings.HasSuffix(base, "_test.go") && !b.isTest && b.mainPath != "" {
		return false
	}
	context := b.context
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(src)), nil }
	ok, err := context.MatchFile(".", base)
	return ok && err == nil
}
