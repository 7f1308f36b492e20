// Package types checks that the types of other people's libraries register as they are.
package types
