package uritemplate

import (
	"fmt"
	"strings"
)

// Value is what a URI gives one variable, percent-decoded.
type Value struct {
	// Name is the variable's.
	Name string
	// Text is the value, unless IsList is set.
	Text string
	// Items is Text read as a list, which RFC 6570 joins with commas. It is nil if Text has no bare comma.
	Items []string
	// List holds the segments of {/x*}. It may be empty.
	List []string
	// IsList says which of Text and List holds the value.
	IsList bool
}

// Unsafe returns an error that names the cause if v, used as a file path on
// Unix or Windows, could lead out of the directory it is joined to: it climbs
// out with "..", is absolute, or holds a NUL. A list is judged by each element,
// and by all of them joined with slashes.
func (v Value) Unsafe() error {
	path := v.Text
	if v.IsList {
		path = strings.Join(v.List, "/")
	}
	cause := hazard(path)
	for i := 0; cause == "" && i < len(v.List); i++ {
		cause = hazard(v.List[i])
	}
	if cause == "" {
		return nil
	}
	return fmt.Errorf("the value of %q %s", v.Name, cause)
}

// hazard says what is wrong with path, or returns "".
func hazard(path string) string {
	windows, hasDrive := cutDrive(strings.ReplaceAll(path, `\`, "/"))
	switch {
	case strings.Contains(path, "\x00"):
		return "holds a NUL"
	case strings.HasPrefix(windows, "/"), hasDrive && windows == "":
		return "is an absolute path"
	case climbsOut(path), climbsOut(windows): // a backslash adds depth on Windows only
		return `climbs out with ".."`
	}
	return ""
}

func cutDrive(path string) (rest string, found bool) {
	if len(path) >= 2 && path[1] == ':' && ('a' <= path[0] && path[0] <= 'z' || 'A' <= path[0] && path[0] <= 'Z') {
		return path[2:], true
	}
	return path, false
}

func climbsOut(path string) bool {
	depth := 0
	for segment := range strings.SplitSeq(path, "/") {
		switch strings.TrimRight(segment, " ") { // Windows drops trailing spaces
		case "", ".":
		case "..":
			if depth--; depth < 0 {
				return true
			}
		default:
			depth++
		}
	}
	return false
}
