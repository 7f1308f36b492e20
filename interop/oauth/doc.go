// Package oauth checks that the TypeScript clients find their way into a server that needs a token.
package oauth
