// Package protobuf tests package server/protobuf with a generated gRPC service.
package protobuf

//go:generate protoc -I shoppb --go_out=paths=source_relative:shoppb --go-grpc_out=paths=source_relative:shoppb shop.proto legacy.proto opaque.proto
