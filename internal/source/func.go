package source

import (
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Func returns the documentation of fn. It returns nil, nil if x is nil or does
// not hold the source of fn, and an error if the declaration is in doubt.
func (x *Index) Func(fn reflect.Value) (*Func, error) {
	if x == nil {
		return nil, nil
	}
	sym, ok := symbolOf(fn)
	if !ok {
		return nil, nil
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	t := fn.Type()
	decls, v := x.findFunc(sym, t)
	if v == unproven && len(decls) > 0 {
		d := decls[0]
		return nil, fmt.Errorf("cannot tell whether %s is the func at %s, because its directory is not named %s: "+
			"embed the file from a parent directory, or import the package by that name in an embedded file",
			sym, d.site, d.file.pkg.name)
	}
	return agree(sym, decls, namesakeCure, func(d *funcDecl) *Func {
		f := &Func{Text: d.text}
		for i, param := range d.inputs(sym) {
			f.Params = append(f.Params, Param{param.name, x.fieldDoc(d.file, param, t.In(i))})
		}
		if len(d.results) > 0 {
			f.Result = x.fieldDoc(d.file, field{shape: d.results[0].shape}, t.Out(0))
		}
		return f
	})
}

// findFunc returns the declarations that best fit a func of type t.
func (x *Index) findFunc(sym symbol, t reflect.Type) ([]*funcDecl, verdict) {
	fits := func(d *funcDecl) bool { return d.fits(sym, t) }
	place := func(d *funcDecl) verdict { return x.place(d.file.pkg, sym.origin(t)) }
	base := path.Base(sym.file)
	switch {
	case sym.literal:
		decls, v := best(filter(x.funcs[funcKey{base: base, line: sym.line}], fits), func(d *funcDecl) verdict {
			return x.placeLiteral(d, sym, t)
		}, unproven)
		if spelt := filter(decls, func(d *funcDecl) bool { return x.spellsSignature(d, t) }); len(spelt) > 0 {
			decls = spelt
		}
		return decls, v
	case sym.file != "":
		return best(filter(x.funcs[funcKey{name: sym.name}], func(d *funcDecl) bool {
			return d.base == base && d.line == sym.line && fits(d)
		}), place, unproven)
	}
	// A wrapper has no position to tell twins apart, so constraints must.
	decls, v := best(filter(x.funcs[funcKey{name: sym.name}], func(d *funcDecl) bool {
		return d.file.mayBeBuilt() && fits(d)
	}), place, plausible)
	typeName, method, _ := strings.Cut(sym.name, ".")
	interfaces, _ := best(filter(x.types[typeName], func(d *typeDecl) bool { return d.file.mayBeBuilt() }),
		func(d *typeDecl) verdict { return x.place(d.file.pkg, sym.origin(t)) }, v)
	return append(decls, filter(x.interfaceMethods(interfaces, method, map[*typeDecl]bool{}), fits)...), v
}

// interfaceMethods returns the methods of that name which the given interfaces
// declare, or else take from the interfaces that they embed.
func (x *Index) interfaceMethods(decls []*typeDecl, name string, seen map[*typeDecl]bool) []*funcDecl {
	var found []*funcDecl
	for _, d := range decls {
		if seen[d] {
			continue
		}
		seen[d] = true
		if method := d.methods[name]; method != nil {
			found = append(found, method)
			continue
		}
		for _, s := range append([]*shape{d.shape}, d.embeds...) {
			found = append(found, x.interfaceMethods(x.resolve(d.file, s), name, seen)...)
		}
	}
	return found
}

// moduleVersion matches the version in a path of the module cache.
var moduleVersion = lazyPattern(`@v[^/]*`)

// placeLiteral judges a literal. If its owner was inlined, the symbol names the
// caller's package, and only the file's directory tells where it was written.
func (x *Index) placeLiteral(d *funcDecl, sym symbol, t reflect.Type) verdict {
	p := d.file.pkg
	byImport := x.place(p, sym.origin(t))
	// The runtime elides all from the first "[" to the last "]", owners included.
	elided := sym.generic
	switch {
	case sym.name == d.owner && !elided:
		return byImport
	case !strings.HasSuffix(sym.name, "."+d.owner) && !elided:
		return elsewhere
	case p.name == "main":
		return min(byImport, plausible)
	}
	byDir := x.placeByEnding(p, origin{path: moduleVersion().ReplaceAllString(path.Dir(sym.file), "")})
	switch {
	case byDir == plausible:
		return certain
	case p.dir == "." && filepath.IsAbs(sym.file) && slices.Contains(running().checkouts, p.name):
		return plausible
	}
	return byDir
}

// origin returns the package of s, named if its signature t has a type from there.
func (s symbol) origin(t reflect.Type) origin {
	for _, part := range slices.AppendSeq(slices.Collect(t.Ins()), t.Outs()) {
		if part.Kind() == reflect.Pointer && part.Name() == "" {
			part = part.Elem()
		}
		if s.pkgPath != "" && part.PkgPath() == s.pkgPath {
			return originOf(part)
		}
	}
	return origin{path: s.pkgPath}
}

// inputs returns the parameters of d as sym takes them: a method expression
// takes its receiver first, by value or by pointer.
func (d *funcDecl) inputs(sym symbol) []field {
	if d.receiver == nil || sym.bound {
		return d.params
	}
	return append([]field{{name: d.receiver.name, shape: &shape{}}}, d.params...)
}

func (d *funcDecl) fits(sym symbol, t reflect.Type) bool {
	fits := func(f field, t reflect.Type) bool { return d.file.pkg.fits(f.shape, t) }
	return d.variadic == t.IsVariadic() &&
		slices.EqualFunc(d.inputs(sym), slices.Collect(t.Ins()), fits) &&
		slices.EqualFunc(d.results, slices.Collect(t.Outs()), fits)
}

// spellsSignature reports whether a literal that fits t also calls its imported types by their own names.
func (x *Index) spellsSignature(d *funcDecl, t reflect.Type) bool {
	spells := func(f field, t reflect.Type) bool { return x.spells(d.file, f.shape, t) }
	return slices.EqualFunc(d.params, slices.Collect(t.Ins()), spells) && slices.EqualFunc(d.results, slices.Collect(t.Outs()), spells)
}

// spells reports whether each qualified name in s, which fits t, is the name of its type or a known alias.
func (x *Index) spells(in *file, s *shape, t reflect.Type) bool {
	if s.qualifier != "" {
		return s.name == baseName(t) || slices.ContainsFunc(x.resolve(in, s), func(d *typeDecl) bool { return d.alias })
	}
	return (s.key == nil || x.spells(in, s.key, t.Key())) && (s.elem == nil || x.spells(in, s.elem, t.Elem()))
}

const namesakeCure = "rename one, give each a line of its own, or embed them from a common parent directory"

// agree returns the documentation that all of decls yield, nil if there are
// none, and an error that names them if they differ.
func agree[D fmt.Stringer, R any](subject fmt.Stringer, decls []D, cure string, document func(D) *R) (*R, error) {
	if len(decls) == 0 {
		return nil, nil
	}
	first := document(decls[0])
	if !slices.ContainsFunc(decls[1:], func(d D) bool { return !reflect.DeepEqual(document(d), first) }) {
		return first, nil
	}
	sites := make([]string, len(decls))
	for i, d := range decls {
		sites[i] = d.String()
	}
	return nil, fmt.Errorf("cannot tell whether %s is declared at %s: %s", subject, strings.Join(sites, " or at "), cure)
}
