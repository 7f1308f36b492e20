package rawjson

// Array reads the next value. If it is an array, element is called before each
// of its elements and must read it, and Array reports true.
func (r *Reader) Array(element func()) bool {
	if r.err != nil || r.decoder.PeekKind() != '[' {
		r.Value()
		return false
	}
	_, r.err = r.decoder.ReadToken()
	for r.err == nil && r.decoder.PeekKind() != ']' {
		element()
	}
	if r.err == nil {
		_, r.err = r.decoder.ReadToken()
	}
	return true
}
