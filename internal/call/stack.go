package call

// GrowStack gives a new goroutine the stack that a call needs. Growing it while
// it is empty costs far less than copying it again and again on the way down.
func GrowStack() { reserve(0) }

//go:noinline
func reserve(at int) byte {
	var frame [10 << 10]byte
	return frame[at]
}
