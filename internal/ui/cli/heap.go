package cli

import (
	"github.com/spf13/cobra"

	"kmaster/internal/base/heap"
)

const steadyHeapAnnotation = "steady-heap"

// SteadyHeap marks a command whose heap is mostly connections that stay.
func SteadyHeap(cmd *cobra.Command) *cobra.Command {
	annotate(cmd, steadyHeapAnnotation, "true")
	return cmd
}

// tuneHeap chooses how the collector runs for cmd. Call release when the command has ended.
func tuneHeap(cmd *cobra.Command) (release func()) {
	if cmd.Annotations[steadyHeapAnnotation] == "" {
		return heap.Ballast()
	}
	go heap.LimitGarbage(cmd.Context())
	return func() {}
}
