// Package storev1 is the format of the Raft log and its snapshots, generated from the .proto file beside it.
package storev1
