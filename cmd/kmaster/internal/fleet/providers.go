package fleet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
)

// hasProviderMismatch reports whether a node's firmware names another provider than its token did.
func hasProviderMismatch(node client.Node) bool {
	return node.Provider != "" && node.DetectedProvider != "" && !strings.EqualFold(node.Provider, node.DetectedProvider)
}

func providerOf(node client.Node) string {
	if hasProviderMismatch(node) {
		return node.Provider + "(detected:" + node.DetectedProvider + ")"
	}
	return node.Provider
}

func warnOfProviders(cmd *cobra.Command, nodes ...client.Node) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node client.Node) bool { return !hasProviderMismatch(node) })
	if len(nodes) == 0 {
		return
	}
	first, others := nodes[0], ""
	if len(nodes) > 1 {
		others = fmt.Sprintf(" (and %d more)", len(nodes)-1)
	}
	cli.Warn(cmd, fmt.Sprintf("provider mismatch%s: %s is enrolled for %s, but its firmware says %s. If that is right: kmaster nodes set %s --provider %s",
		others, first.ID, first.Provider, first.DetectedProvider, first.ID, first.DetectedProvider))
}
