package fleet

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func nodesCommand() *cobra.Command {
	return listGroup("nodes", "List, show, approve, change and remove nodes", nodesListCommand, nodesShowCommand(), nodesApproveCommand(), nodesSetCommand(),
		nodesRemoveCommand(), nodesExportCommand())
}

func nodesListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the enrolled nodes",
		Example: "  kmaster nodes list\n  kmaster nodes list --target 'role:node' -o json",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	target := cmd.Flags().StringP("target", "t", "", "list only the nodes that match this compound `expression`")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		nodes, err := master.Nodes(cmd.Context(), *target)
		if err != nil {
			return err
		}
		defer warnOfNodes(cmd, nodes...)
		if !output.IsJSON() {
			defer noteUnvouched(cmd, nodes)
		}
		none := "No nodes yet. Enrol one with a token from `kmaster token create`."
		if *target != "" {
			none = "No node matches " + shellquote.Quote(*target) + "."
		}
		return listing[client.Node]{
			columns: []string{"NODE", "STATUS", "ROLES", "PROVIDER", "REVISION"},
			row: func(node client.Node) []string {
				return []string{node.ID, presence(node), strings.Join(node.Roles, ","), providerOf(node), shortHash(node.Revision)}
			},
			none: none,
		}.print(cmd, output, nodes)
	})
	return cmd
}

func warnOfNodes(cmd *cobra.Command, nodes ...client.Node) {
	warnOfProviders(cmd, nodes...)
	for _, node := range nodes {
		for _, warning := range node.Warnings {
			cli.Warn(cmd, warning)
		}
	}
}

func presence(node client.Node) string {
	if node.Online {
		return "online"
	}
	return "offline"
}

func nodesShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Print a node and its grains",
		Example: "  kmaster nodes show w1\n  kmaster nodes show w1 -o json | jq .grains > w1.json",
		Args:    cobra.ExactArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		node, grains, err := master.Node(cmd.Context(), strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		defer warnOfNodes(cmd, node)
		if output.IsJSON() {
			return printNodeAsJSON(cmd, node, grains)
		}
		if err := printNode(cmd, node); err != nil {
			return err
		}
		rows := [][]string{{"grains:"}}
		for name, grain := range grains.All() {
			rows = append(rows, []string{"  " + value.Str(name) + ":", value.Str(grain)})
		}
		return printTable(cmd.OutOrStdout(), rows)
	})
	return cmd
}

func printNodeAsJSON(cmd *cobra.Command, node client.Node, grains *value.Dict) error {
	text, err := codec.JSON(grains, codec.JSONOptions{})
	if err != nil {
		return err
	}
	return cli.WriteJSON(cmd.OutOrStdout(), struct {
		client.Node
		Grains json.RawMessage `json:"grains"`
	}{node, json.RawMessage(text)})
}

func printNode(cmd *cobra.Command, node client.Node) error {
	return printTable(cmd.OutOrStdout(), [][]string{
		{"id:", node.ID},
		{"status:", presence(node)},
		{"vouched:", yesOrNo(node.Vouched)},
		{"roles:", strings.Join(node.Roles, ",")},
		{"provider:", providerOf(node)},
		{"addresses:", strings.Join(node.Addresses, ",")},
		{"revision:", node.Revision},
		{"enrolled:", console.LocalTime(node.Enrolled)},
	})
}
