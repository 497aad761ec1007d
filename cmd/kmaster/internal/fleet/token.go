package fleet

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func tokenCommand() *cobra.Command {
	cmd := listGroup("token", "Create, list and revoke join tokens", tokenListCommand, tokenCreateCommand(), tokenRevokeCommand())
	cmd.Aliases = []string{"tokens"}
	return cmd
}

func tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Print a token with which nodes can enrol, or a master can join",
		Long: `Print a token for ` + "`kminion run --token`" + `. It fixes the roles and the provider of the nodes that enrol with it,
and tells them which masters to trust. It cannot be shown again. A file that the output goes to gets the mode 0600.

With --for master it is for ` + "`kmaster serve --join`" + ` instead, and whoever has it can take over the cluster.`,
		Example: `  kmaster token create --role master --provider gce
  kmaster token create --role node --provider gce --id 'worker-*' --uses 50 --ttl 30m
  kmaster token create --for master`,
		Args: cobra.NoArgs,
	}
	var grant client.Grant
	var ttl time.Duration
	output := cli.AddOutput(cmd)
	addGrantFlags(cmd, &grant, &ttl, false)
	var holder string
	cli.AddChoice(cmd.Flags(), &holder, "for", "`kind` of machine that joins with it", "node", "master")
	cli.CommandLineOnly(cmd, "for")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		if err := cli.PrivateOutput(cmd); err != nil {
			return err
		}
		grant.Master = holder == "master"
		text, token, err := createToken(cmd, master, grant, ttl)
		if err != nil {
			return err
		}
		return printResult(cmd, output, struct {
			Text string `json:"token"`
			client.Token
		}{text, token}, text)
	})
	return cmd
}

func addGrantFlags(cmd *cobra.Command, grant *client.Grant, ttl *time.Duration, apply bool) {
	flags := cmd.Flags()
	flags.StringSliceVar(&grant.Roles, "role", nil, "`role` of the nodes (repeatable)")
	flags.StringVar(&grant.Provider, "provider", "", "`provider` of the nodes")
	flags.StringVar(&grant.IDPattern, "id", "", "`glob` that the nodes' IDs must match; it vouches for them, so they get secrets that go by ID")
	flags.IntVar(&grant.Uses, "uses", 1, "how many nodes may enrol")
	flags.BoolVar(&grant.Apply, "apply", apply, "have the nodes converge to the fleet default when they join, or come back behind it")
	flags.DurationVar(ttl, "ttl", time.Hour, "how long the token is good for")
	cli.CommandLineOnly(cmd, "role", "provider", "id", "apply")
	cli.NeverEmpty(cmd, "id", "leave it out to let a node take any ID")
}

func createToken(cmd *cobra.Command, master *client.Client, grant client.Grant, ttl time.Duration) (string, client.Token, error) {
	if grant.Uses < 1 || ttl <= 0 {
		return "", client.Token{}, cli.Usagef("--uses and --ttl must be greater than 0")
	}
	return master.CreateToken(cmd.Context(), grant, ttl)
}

func tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens that can still be used, without their secrets",
		Example: "  kmaster token list",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		tokens, err := master.Tokens(cmd.Context())
		if err != nil {
			return err
		}
		return listing[client.Token]{
			columns: []string{"ID", "FOR", "ROLES", "PROVIDER", "NODES", "APPLY", "USED", "EXPIRES", "USER"},
			row: func(token client.Token) []string {
				used := fmt.Sprintf("%d/%d", token.Used, token.Uses)
				kind := map[bool]string{true: "master", false: "node"}[token.Master]
				return []string{token.ID, kind, strings.Join(token.Roles, ","), token.Provider, token.IDPattern, yesOrNo(token.Apply), used, console.LocalTime(token.Expires), token.User}
			},
			none: "No usable tokens.",
		}.print(cmd, output, tokens)
	})
	return cmd
}

func tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke ID|TOKEN",
		Short:   "End a token early; nodes that enrolled with it stay",
		Example: `  kmaster token revoke "$TOKEN"`,
		Args:    cobra.ExactArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		id := strings.TrimSpace(args[0])
		if token, err := pki.ParseToken(id); err == nil {
			id = token.ID // the secret is not to be repeated
		}
		if err := master.RevokeToken(cmd.Context(), id); err != nil {
			return err
		}
		return printResult(cmd, output, map[string]string{"revoked": id}, "Revoked "+id+".")
	})
	return cmd
}
