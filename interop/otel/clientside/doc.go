// Package clientside tests client/otel against the OpenTelemetry SDK, which the library's go.mod does not require.
package clientside
