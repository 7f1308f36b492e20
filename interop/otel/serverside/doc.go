// Package serverside tests server/otel against the OpenTelemetry SDK, which the library's go.mod does not require.
package serverside
