package contract

import (
	"regexp"
	"slices"
	"strings"
)

// compare returns the changes from one contract to another, the breaking ones first.
func compare(was, now object) (found changes) {
	for _, l := range lists {
		before, after := objectOf(was[l.member]), objectOf(now[l.member])
		for _, name := range keysOf(before, after) {
			var these changes
			switch {
			case before[name] == nil && l.twin(before, after, func(old string) bool { return serves(name, old) }) == "":
				these = changes{{What: "is new"}}
			case before[name] == nil:
			case after[name] != nil:
				these = compareEntries(objectOf(before[name]), objectOf(after[name]))
			default:
				these = changes{breaking("is gone")}
				if twin := l.twin(after, before, func(other string) bool { return serves(other, name) }); twin != "" {
					these = append(compareEntries(objectOf(before[name]), objectOf(after[twin])), Change{What: "is now written " + twin})
				}
			}
			found = append(found, these.under(l.noun+" "+name)...)
		}
	}
	return found.gravestFirst()
}

// twin returns a template that fits, and is in one contract and not in the other.
func (l list) twin(in, notIn object, fits func(string) bool) string {
	if l.noun == "template" {
		for _, other := range keysOf(in) {
			if notIn[other] == nil && fits(other) {
				return other
			}
		}
	}
	return ""
}

var (
	pathVariable   = regexp.MustCompile(`\{([+#./]?)\w+`)
	queryVariables = regexp.MustCompile(`\{[?&]([^}]*)\}`)
)

// serves reports whether a template differs from an old one only in what its path's variables are called, and in more query keys.
func serves(template, old string) bool {
	split := func(template string) (path string, keys []string) {
		for _, found := range queryVariables.FindAllStringSubmatch(template, -1) {
			keys = append(keys, strings.Split(found[1], ",")...)
		}
		return pathVariable.ReplaceAllString(queryVariables.ReplaceAllString(template, ""), "{$1"), keys
	}
	path, keys := split(template)
	oldPath, oldKeys := split(old)
	return path == oldPath && !slices.ContainsFunc(oldKeys, func(key string) bool { return !slices.Contains(keys, key) })
}

func compareEntries(was, now object) (found changes) {
	for _, key := range keysOf(was, now) {
		switch before, after := was[key], now[key]; {
		case encode(before) == encode(after):
		case key == "inputSchema":
			found = append(found, inside("input", "argument", compareSchemas(before, after, false))...)
		case key == "arguments":
			found = append(found, inside("input", "argument", compareSchemas(promptSchema(before), promptSchema(after), false))...)
		case key == "annotations":
			found = append(found, compareAnnotations(objectOf(before), objectOf(after))...)
		case among(key, "name title description"):
			found = append(found, Change{What: "has a change in its " + key, note: true})
		case !among(key, "outputSchema mimeType"):
			found = append(found, unjudged("has a change in its "+key))
		case before == nil:
			found = append(found, Change{What: "now states its " + key})
		case after == nil:
			found = append(found, breaking("no longer states its "+key))
		case key == "mimeType":
			found = append(found, breaking("is "+textOf(after)+" in place of "+textOf(before)))
		default:
			found = append(found, inside("result", "result field", compareSchemas(before, after, true))...)
		}
	}
	return found
}

// inside names the places of a schema's changes: the whole value, or a part of it.
func inside(whole, part string, found changes) changes {
	found = found.under("")
	for i, c := range found {
		if found[i].Where = ": " + whole + c.Where; strings.HasPrefix(c.Where, ".") {
			found[i].Where = ": " + part + " " + c.Where[1:]
		}
	}
	return found
}

// promptSchema says in a schema what a prompt's arguments say.
func promptSchema(arguments any) object {
	properties, required := object{}, []any{}
	for _, a := range arrayOf(arguments) {
		argument := objectOf(a)
		properties[textOf(argument["name"])] = object{"title": argument["title"], "description": argument["description"]}
		if argument["required"] == true {
			required = append(required, argument["name"])
		}
	}
	return object{"properties": properties, "required": required}
}

// promises are the hints by which hosts decide what to run unasked, or again.
var promises = map[string]struct {
	value bool // the opposite of what hosts assume
	words string
}{
	"readOnlyHint":    {true, "read-only"},
	"destructiveHint": {false, "non-destructive"},
	"idempotentHint":  {true, "idempotent"},
	"openWorldHint":   {false, "closed-world"},
}

func compareAnnotations(was, now object) (found changes) {
	readOnly := was["readOnlyHint"] == true || now["readOnlyHint"] == true
	for _, key := range keysOf(was, now) {
		promise, isHint := promises[key]
		switch had, has := was[key] == promise.value, now[key] == promise.value; {
		case !isHint && encode(was[key]) != encode(now[key]):
			found = append(found, Change{What: "has a change in its annotation " + key, note: true})
		case !isHint, had == has, readOnly && among(key, "destructiveHint idempotentHint"): // those two are about writing
		case had:
			found = append(found, breaking("is no longer marked "+promise.words))
		default:
			found = append(found, Change{What: "is now marked " + promise.words})
		}
	}
	return found
}
