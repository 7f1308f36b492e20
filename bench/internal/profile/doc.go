// Package profile writes a CPU profile in programs built with the tag profile,
// and keeps runtime/pprof out of all others.
package profile
