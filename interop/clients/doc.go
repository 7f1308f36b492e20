// Package clients tests package client against the conformance suite and against other SDKs' servers.
package clients
