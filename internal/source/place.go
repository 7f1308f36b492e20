package source

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// tree is one added file system.
type tree struct {
	root     string            // the import path of ".", if known
	packages map[string][]*pkg // by directory
}

// pkg is the files of one directory of a tree that share a package clause.
type pkg struct {
	tree      *tree
	dir, name string
	types     map[string][]*typeDecl
	// standIns are the names of aliases and type parameters, which reflection
	// reports under other names.
	standIns map[string]bool
	selected bool // the build admits at least one of its files
}

// origin is what the running program knows of a package.
type origin struct {
	path string // the import path
	name string // the package name; "" if unknown, as it is for funcs
}

func (t *tree) pkg(dir, name string) *pkg {
	for _, p := range t.packages[dir] {
		if p.name == name {
			return p
		}
	}
	p := &pkg{tree: t, dir: dir, name: name, types: map[string][]*typeDecl{}, standIns: map[string]bool{}}
	t.packages[dir] = append(t.packages[dir], p)
	return p
}

// anchor sets the root of a tree that package main embedded: nothing imports
// main, so it can only be the running program's.
func (t *tree) anchor(fsys fs.FS) {
	_, embedded := fsys.(embed.FS)
	if embedded && slices.ContainsFunc(t.packages["."], func(p *pkg) bool { return p.name == "main" && p.selected }) {
		t.root = running().mainPath
	}
}

// dirEnding returns the longest directory of t that ends the given path, or "".
func (t *tree) dirEnding(suffix string) string {
	for suffix != "" && t.packages[suffix] == nil {
		_, suffix, _ = strings.Cut(suffix, "/")
	}
	return suffix
}

// verdict says whether an embedded package is a given package of the program.
type verdict int

const (
	elsewhere verdict = iota
	// unproven: only its name speaks against it, and a package need not be
	// named after its directory.
	unproven
	plausible
	certain
)

// place judges whether p is the package that o describes.
func (x *Index) place(p *pkg, o origin) verdict {
	mainPath := running().mainPath
	switch o.path {
	case "main":
		o = origin{mainPath, "main"}
	case fileListPath, fileListPath + "_test":
		o.path = ""
	}
	name, external := strings.CutSuffix(p.name, "_test")
	if external && o.path != "" {
		if o.path, external = strings.CutSuffix(o.path, "_test"); !external {
			return elsewhere
		}
	}
	switch {
	case o.name != "" && o.name != p.name, name == "main" && o.path != mainPath:
		return elsewhere
	case o.path == "" && o.name == "" && name != "main" && (p.dir != "." || x.imported[name]):
		return elsewhere // a list of files has no path, so nothing imports it
	case o.path == "":
		return plausible
	case p.tree.root == "":
		return x.placeByEnding(p, o)
	case o.path == path.Join(p.tree.root, p.dir):
		return certain
	}
	return elsewhere
}

// placeByEnding judges p by how o.path ends, so it serves for directories too.
func (x *Index) placeByEnding(p *pkg, o origin) verdict {
	name := strings.TrimSuffix(p.name, "_test")
	switch {
	case p.dir != "." && p.dir == p.tree.dirEnding(o.path):
		return plausible
	case p.dir != ".":
		return elsewhere
	case o.name != "", name == "main", slices.Contains(likelyNames(o.path), name),
		x.renamed[importSpec{name, path.Base(o.path)}]:
		return plausible
	case x.imported[name]:
		return elsewhere
	}
	return unproven
}

var versionSuffix = lazyPattern(`/v[0-9]+$`)

// likelyNames returns the names that convention allows the package at a path:
// "example.com/go-books/v2" may be books, gobooks or v2.
func likelyNames(importPath string) []string {
	base := path.Base(versionSuffix().ReplaceAllString(importPath, ""))
	words := strings.FieldsFunc(strings.ToLower(base), func(r rune) bool { return strings.ContainsRune("-_.", r) })
	names := append(words, strings.Join(words, ""), strings.Join(words, "_"), base, path.Base(importPath))
	if rest, ok := strings.CutPrefix(base, "go-"); ok {
		names = append(names, strings.ReplaceAll(rest, "-", ""))
	}
	return names
}

// mayBeBuilt reports whether f can be part of the program. Naming a file on
// the command line overrides its constraints.
func (f *file) mayBeBuilt() bool {
	return f.selected || f.pkg.name == "main" && running().mainPath == ""
}

// resolve returns the declarations that a type name written in f may refer to.
func (x *Index) resolve(f *file, s *shape) []*typeDecl {
	if s.qualifier == "" {
		return filter(f.pkg.types[s.name], func(d *typeDecl) bool { return d.file.mayBeBuilt() })
	}
	var found []*typeDecl
	for _, spec := range f.imports {
		if spec.name == s.qualifier || spec.name == "" && slices.Contains(likelyNames(spec.path), s.qualifier) {
			decls, _ := best(x.types[s.name], func(d *typeDecl) verdict {
				if d.local || !d.file.mayBeBuilt() {
					return elsewhere
				}
				return x.place(d.file.pkg, origin{path: spec.path})
			}, plausible)
			found = append(found, decls...)
		}
	}
	return found
}

// best returns the candidates that share the highest verdict, if it is least or better.
func best[D any](candidates []D, judge func(D) verdict, least verdict) ([]D, verdict) {
	var top []D
	for _, c := range candidates {
		switch v := judge(c); {
		case v > least:
			top, least = []D{c}, v
		case v == least:
			top = append(top, c)
		}
	}
	return top, least
}

func filter[D any](all []D, keep func(D) bool) []D {
	return slices.DeleteFunc(slices.Clone(all), func(d D) bool { return !keep(d) })
}
