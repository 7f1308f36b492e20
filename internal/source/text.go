package source

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

var (
	// toolLine matches the notes to linters and generators that CommentGroup.Text keeps.
	toolLine = lazyPattern(`^\s*(nolint(:|\s*$|\s+//)|#nosec\b|\+build |\+[a-z0-9-]+:[a-zA-Z]|lint:(file-)?ignore )`)
	listItem = lazyPattern(`^([-*+•]|[0-9]{1,2}[.)])\s`)
)

// cleanAll cleans several comments on one declaration, and gives each its own line.
func cleanAll(name string, groups ...*ast.CommentGroup) string {
	var texts []string
	for _, group := range groups {
		if text := clean(group, name); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// clean returns the comment on the declaration of name as a model should read it.
func clean(group *ast.CommentGroup, name string) string {
	if group == nil {
		return ""
	}
	lines := slices.DeleteFunc(strings.Split(group.Text(), "\n"), toolLine().MatchString)
	if !isLineComment(group) && len(lines) > 0 {
		lines[0] = strings.TrimLeft(lines[0], "* \t")
		dedent(lines[1:])
	}
	return dropSubject(unwrap(lines), name)
}

// dedent removes the margin of a block comment: shared indentation, then a column of stars.
func dedent(lines []string) {
	margin, starred := -1, true
	for _, line := range lines {
		if text := strings.TrimLeft(line, " \t"); text != "" {
			if indent := len(line) - len(text); margin < 0 || indent < margin {
				margin = indent
			}
			starred = starred && text[0] == '*'
		}
	}
	for i, line := range lines {
		if starred {
			lines[i] = strings.TrimPrefix(strings.TrimLeft(line, " \t*"), " ")
		} else {
			lines[i] = line[min(margin, len(line)):]
		}
	}
}

// unwrap joins wrapped lines, and keeps paragraphs, list items and indented code apart.
func unwrap(lines []string) string {
	var (
		out                   strings.Builder
		blank, inList, inCode bool
		listIndent            int
	)
	for _, line := range lines {
		text := strings.TrimSpace(line)
		if text == "" {
			blank, inList = true, false
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		separator := "\n"
		switch {
		case out.Len() == 0 && !listItem().MatchString(text):
		case listItem().MatchString(text):
			if !inList {
				listIndent = indent
			}
			text = strings.Repeat(" ", max(0, indent-listIndent)) + text
			inList, inCode = true, false
		case indent > 0 && !inList:
			text, inCode = line, true
		case inCode || inList && indent == 0:
			inList, inCode = false, false
		default:
			separator = " "
		}
		if blank {
			separator, blank = "\n\n", false
		}
		if out.Len() > 0 {
			out.WriteString(separator)
		}
		out.WriteString(text)
	}
	return out.String()
}

// dropSubject rewrites "Name does x" as "Does x" and "Name is the x" as "The
// x". Where the name may be an ordinary word of the sentence, it stays.
func dropSubject(text, name string) string {
	subject, rest, _ := strings.Cut(text, " ")
	if subject == "A" || subject == "An" {
		if next, after, _ := strings.Cut(rest, " "); next == name && !unicode.IsLower(firstRune(name)) {
			subject, rest = next, after
		}
	}
	subject, labelled := strings.CutSuffix(subject, ":")
	if name == "" || rest == "" || !strings.EqualFold(subject, name) {
		return text
	}
	verb, object, _ := strings.Cut(rest, " ")
	switch {
	case labelled:
		return capitalize(rest)
	case object != "" && slices.Contains([]string{"is", "are", "-", "--", "–", "—"}, verb):
		return capitalize(object)
	case isVerb(strings.TrimRight(verb, ".,:"), name, object):
		return capitalize(rest)
	}
	return text
}

var (
	docVerbs = wordSet(`accepts adds applies asks builds calculates calls cancels caps carries checks
		closes computes configures contains controls converts counts creates defines deletes describes
		determines does enables fetches finds generates gets gives has holds identifies implements indicates
		keeps lists loads looks makes marks narrows opens parses performs picks prints provides puts reads
		removes renders reports represents restricts retrieves returns runs saves says searches selects sends
		sets shows specifies starts stops stores takes tells turns updates writes`)
	determiners  = wordSet(`a an the all any each every its one two how what which whether`)
	afterPlurals = wordSet(`of to that for`)
	notVerbs     = wordSet(`as its always sometimes perhaps towards besides was`)
)

// isVerb reports whether word, between name and object, is a verb with name as
// its subject. "Search finds books" has one; "Search terms to use" does not.
func isVerb(word, name, object string) bool {
	stem, ok := strings.CutSuffix(word, "s")
	if !ok || notVerbs[word] || word != strings.ToLower(word) || strings.HasSuffix(word, "us") ||
		strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "is") || strings.HasSuffix(stem, "'") {
		return false
	}
	name = SnakeCase(name)
	next, _, _ := strings.Cut(object, " ")
	return strings.Contains(name, "_") || // no ordinary word
		name == stem || name+"e" == stem || strings.TrimSuffix(name, "y")+"ie" == stem ||
		determiners[next] || docVerbs[word] && !afterPlurals[next]
}

// capitalize upper-cases the first letter of text, unless it starts a word such as "iPhone".
func capitalize(text string) string {
	if word, _, _ := strings.Cut(text, " "); word != strings.ToLower(word) {
		return text
	}
	first := firstRune(text)
	return string(unicode.ToUpper(first)) + text[utf8.RuneLen(first):]
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// lazyPattern compiles on first use, so that a program with no embedded source starts without it.
func lazyPattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
