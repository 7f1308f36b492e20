// Package proxy tests a server's streams behind a real nginx that buffers as it does by default.
package proxy
