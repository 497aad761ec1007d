// Package fleet has the kmaster commands that talk to a master: apply, exec, jobs, nodes, users and the rest. Each
// reads its flags, calls package client and prints the answer. Those that start a job share submit.go.
package fleet

import (
	"strings"

	"github.com/spf13/cobra"
)

// Commands returns the commands that talk to a master.
func Commands() []*cobra.Command {
	return withCompletion(
		applyCommand(), runCommand(), rollbackCommand(), callCommand(), execCommand(), copyCommand(), pillarCommand(), pingCommand(), driftCommand(), eventsCommand(), triggersCommand(),
		jobsCommand(), revisionsCommand(),
		nodesCommand(), tokenCommand(), enrolCommand(), cloudInitCommand(), kubeconfigCommand(), secretCommand(), keysCommand(),
		usersCommand(), whoamiCommand(), auditCommand(), backupCommand(),
	)
}

// listGroup returns a group of commands that, called by itself, does what its `list` does.
func listGroup(name, short string, list func() *cobra.Command, others ...*cobra.Command) *cobra.Command {
	group := list()
	group.Use, group.Short = name, short
	group.Example = "  kmaster " + name
	for _, other := range others {
		first, _, _ := strings.Cut(other.Example, "\n")
		group.Example += "\n" + first
	}
	group.AddCommand(append(others, list())...)
	return group
}
