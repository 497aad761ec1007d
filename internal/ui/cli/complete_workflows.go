package cli

import (
	"github.com/spf13/cobra"

	"kmaster/internal/salt/workflow"
)

// WorkflowNames offers the workflow files of the tree.
func WorkflowNames(cmd *cobra.Command) ([]Candidate, error) {
	files, err := treeOf(cmd)
	if err != nil {
		return nil, err
	}
	names, err := workflow.NewFinder(files.States).Names()
	return Words(names), err
}
