// Package soak holds the tests that load a whole server through its public API:
// mixed traffic for as long as you like, and each default limit from both sides.
// Their short forms run with every other test. The long ones are:
//
//	go test ./internal/testkit/soak -v -run Soak -soak 10m -seed 7 -timeout 20m
//	go test ./internal/testkit/soak -v -run Limits -heavy
package soak
