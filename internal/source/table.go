package source

import (
	"path"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// code is one func of the running program, and the addresses that it fills.
type code struct {
	symbol
	entry, end uintptr
}

// funcTable is the runtime's list of the funcs that the linker kept.
type funcTable struct {
	funcs []code
	paths map[string]string // import paths by source directory
}

// linked takes milliseconds, so a package with a known import path does without it.
var linked = sync.OnceValue(func() *funcTable {
	t := &funcTable{paths: map[string]string{}}
	end := reflect.ValueOf(ownFrame).Pointer()
	for step := uintptr(1 << 12); step > 0; step /= 2 {
		for runtime.FuncForPC(end+step) != nil {
			end += step
		}
	}
	for f := runtime.FuncForPC(end); f != nil; f = runtime.FuncForPC(end - 1) {
		c := code{symbolAt(ownFrame(f.Entry())), f.Entry(), end}
		end = c.entry
		t.funcs = append(t.funcs, c)
		if c.isDeclared() {
			t.noteDir(path.Dir(c.file), strings.TrimSuffix(c.pkgPath, "_test"))
		}
	}
	return t
})

// noteDir records the import path of dir, and of the parents that follow from it.
func (t *funcTable) noteDir(dir, importPath string) {
	if importPath == "main" && running().mainPath != "" {
		importPath = running().mainPath
	}
	t.paths[dir] = importPath
	for strings.Contains(importPath, "/") && path.Base(dir) == path.Base(importPath) {
		if dir, importPath = path.Dir(dir), path.Dir(importPath); t.paths[dir] != "" {
			return
		}
		t.paths[dir] = importPath
	}
}

// moduleVersion matches the version in a path of the module cache.
var moduleVersion = lazyPattern(`@v[^/]*`)

// importPathOf returns the import path of a compiled file, or else its directory.
func importPathOf(file string) string {
	dir := path.Dir(file)
	switch {
	case dir == ".":
		return fileListPath
	case filepath.IsAbs(file):
		for parent := dir; parent != path.Dir(parent); parent = path.Dir(parent) {
			if known := linked().paths[parent]; known != "" {
				return known + dir[len(parent):]
			}
		}
	}
	return moduleVersion().ReplaceAllString(dir, "")
}

// unwrap returns the method that the wrapper c has inlined, or else c. The
// linker drops a method that is only ever inlined.
func (c code) unwrap() code {
	for pc := c.entry; pc < c.end; pc++ {
		if frame := frameAt(pc); frame.Func == nil {
			if s := symbolAt(frame); s.file != "" && s.pkgPath == c.pkgPath && s.name == c.name {
				return code{s, c.entry, c.end}
			}
		}
	}
	return c
}

// fitsLines reports whether a sample of the instructions of c all come from lines
// of src that hold code. Inlining can put them outside the func itself.
func (c code) fitsLines(src []string) bool {
	const samples = 128
	for pc := c.entry; pc < c.end; pc += 1 + (c.end-c.entry)/samples {
		frame := frameAt(pc)
		if frame.File != c.file || frame.Line < 1 {
			continue
		}
		if frame.Line > len(src) {
			return false
		}
		if line := strings.TrimSpace(src[frame.Line-1]); line == "" || strings.HasPrefix(line, "//") {
			return false
		}
	}
	return true
}
