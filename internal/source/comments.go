package source

import (
	"bytes"
	"go/ast"
	"go/token"
	"sort"
)

// comments finds the comments of one file by position. The parser attaches
// none to parameters or func literals.
type comments struct {
	src    []byte
	lines  *token.File
	groups []*ast.CommentGroup
	taken  map[*ast.CommentGroup]bool // already the doc of a func
}

// span is the extent of one entry in a list of fields or parameters.
type span struct{ start, nameEnd, typeStart, end token.Pos }

// takeAbove returns the comment that ends on the line above pos, unless it
// trails code or an earlier func on the line of pos has taken it.
func (c *comments) takeAbove(pos token.Pos) *ast.CommentGroup {
	line := c.lineOf(pos)
	before := c.between(token.NoPos, c.lines.LineStart(line))
	if len(before) == 0 {
		return nil
	}
	group := before[len(before)-1]
	if c.taken[group] || c.lineOf(group.End()) != line-1 || !c.startsLine(group.Pos()) {
		return nil
	}
	c.taken[group] = true
	return group
}

// attach returns the comments of each entry of a list that lies between open and end.
func (c *comments) attach(open, end token.Pos, entries []span) [][]*ast.CommentGroup {
	attached := make([][]*ast.CommentGroup, len(entries))
	for i := 0; i <= len(entries); i++ {
		gapStart, gapEnd := open, end
		if i > 0 {
			gapStart = entries[i-1].end
		}
		if i < len(entries) {
			gapEnd = entries[i].start
		}
		for _, group := range c.between(gapStart, gapEnd) {
			trails := i > 0 && c.lineOf(group.Pos()) == c.lineOf(gapStart)
			separated := bytes.ContainsAny(c.src[c.lines.Offset(gapStart):c.lines.Offset(group.Pos())], ",;")
			distance := c.lineOf(gapEnd) - c.lineOf(group.End())
			leads := i < len(entries) && (distance == 0 || distance == 1 && c.startsLine(group.Pos()))
			switch {
			case trails && (!leads || !separated):
				attached[i-1] = append(attached[i-1], group)
			case leads:
				attached[i] = append(attached[i], group)
			}
		}
		if i < len(entries) {
			attached[i] = append(attached[i], c.between(entries[i].nameEnd, entries[i].typeStart)...)
		}
	}
	return attached
}

// between returns the comments that start in [from, to).
func (c *comments) between(from, to token.Pos) []*ast.CommentGroup {
	firstAt := func(pos token.Pos) int {
		return sort.Search(len(c.groups), func(i int) bool { return c.groups[i].Pos() >= pos })
	}
	return c.groups[firstAt(from):firstAt(max(from, to))]
}

func (c *comments) startsLine(pos token.Pos) bool {
	before := bytes.TrimRight(c.src[:c.lines.Offset(pos)], " \t")
	return len(before) == 0 || before[len(before)-1] == '\n'
}

// lineOf returns the physical line of pos, whatever //line directives say.
func (c *comments) lineOf(pos token.Pos) int { return c.lines.PositionFor(pos, false).Line }
