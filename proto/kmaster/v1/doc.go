// Package kmasterv1 is the gRPC API of a master, generated from the .proto files beside it.
package kmasterv1
