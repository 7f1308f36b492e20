package loose

import (
	"bytes"
	"cmp"
	"strconv"
)

// A Number is a JSON number of any size, held exactly: 0.digits × 10^point.
type Number struct {
	sign   int
	digits []byte // no zero at either end
	point  int64
}

// ParseNumber reads a valid JSON number, in time linear in its length. The
// result may alias text.
func ParseNumber(text []byte) Number {
	n := Number{sign: 1}
	if text[0] == '-' {
		n.sign, text = -1, text[1:]
	}
	if i := bytes.IndexAny(text, "eE"); i >= 0 {
		n.point, _ = strconv.ParseInt(string(text[i+1:]), 10, 48) // saturates
		text = text[:i]
	}
	digits, fraction, _ := bytes.Cut(text, []byte("."))
	if len(fraction) > 0 {
		digits = append(digits[:len(digits):len(digits)], fraction...)
	}
	digits = bytes.TrimLeft(digits, "0")
	n.point += int64(len(digits) - len(fraction))
	if n.digits = bytes.TrimRight(digits, "0"); len(n.digits) == 0 {
		return Number{}
	}
	return n
}

// Compare returns -1, 0 or 1 as n is less than, equal to or greater than m.
func (n Number) Compare(m Number) int {
	if n.sign != m.sign {
		return cmp.Compare(n.sign, m.sign)
	}
	return n.sign * cmp.Or(cmp.Compare(n.point, m.point), bytes.Compare(n.digits, m.digits))
}

// IsInteger reports whether n has no fraction.
func (n Number) IsInteger() bool { return n.point >= int64(len(n.digits)) }

// IsModest reports whether exact arithmetic on n is cheap. Every float64 is modest.
func (n Number) IsModest() bool {
	const mostDigits = 400
	return len(n.digits) <= mostDigits && -mostDigits <= n.point && n.point <= mostDigits
}

// integer spells a modest integer in plain digits.
func (n Number) integer() []byte {
	if n.sign == 0 {
		return []byte("0")
	}
	text := make([]byte, 0, n.point+1)
	if n.sign < 0 {
		text = append(text, '-')
	}
	return append(append(text, n.digits...), bytes.Repeat([]byte("0"), int(n.point)-len(n.digits))...)
}
