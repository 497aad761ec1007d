package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func usersCommand() *cobra.Command {
	return listGroup("users", "List, add, change and remove users", usersListCommand,
		usersAddCommand(), usersSetCommand(), usersRenewCommand(), usersRemoveCommand())
}

func describeUser(user client.User) string {
	if user.Target != "" {
		return fmt.Sprintf("%s (%s, limited to %s)", user.Name, user.Role, shellquote.Quote(user.Target))
	}
	return fmt.Sprintf("%s (%s)", user.Name, user.Role)
}

func whoamiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "whoami",
		Short:   "Show the user and the role of the credentials in use",
		Example: "  kmaster --config alice.yaml whoami",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		user, err := master.WhoAmI(cmd.Context())
		if err != nil {
			return err
		}
		return printResult(cmd, output, user, describeUser(user))
	})
	return cmd
}

func usersListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the users", Example: "  kmaster users list", Args: cobra.NoArgs}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		users, err := master.Users(cmd.Context())
		if err != nil {
			return err
		}
		return listing[client.User]{columns: []string{"NAME", "ROLE", "TARGET", "CREATED", "EXPIRES"}, row: userRow}.print(cmd, output, users)
	})
	return cmd
}

func userRow(user client.User) []string {
	row := []string{user.Name, user.Role, user.Target, "", ""}
	if !user.Expires.IsZero() {
		row[3], row[4] = console.LocalTime(user.Created), console.LocalTime(user.Expires)
		if time.Now().After(user.Expires) {
			row[4] += " (expired)"
		}
	}
	return row
}

func addRightsFlags(cmd *cobra.Command, roleUsage, withoutTarget string) *client.Rights {
	rights := &client.Rights{}
	cli.AddChoice(cmd.Flags(), &rights.Role, "role", roleUsage, "", "admin", "operator", "viewer")
	cmd.Flags().StringVarP(&rights.Target, "target", "t", "", "limit an operator to the nodes that this `expression` selects by ID, role and provider")
	cli.CommandLineOnly(cmd, "role", "target")
	cli.NeverEmpty(cmd, "target", withoutTarget+" to give the operator every node")
	return rights
}

func usersAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME --role ROLE",
		Short: "Add a user, and write the user's credentials to a new file",
		Long: `Make a key here, bind a new user to it, and write a file for --config. A viewer reads, an operator also runs jobs,
and an admin also manages users, tokens, nodes, masters and backups. An operator with a --target may only ping those
nodes, and apply to them what an unlimited user has applied.`,
		Example: `  kmaster users add alice --role admin
  kmaster users add web-ci --role operator --target 'role:web' --file ci.yaml`,
		Args: cobra.ExactArgs(1),
	}
	output, rights := cli.AddOutput(cmd), addRightsFlags(cmd, "`role` of the user (required)", "leave it out")
	file := cmd.Flags().String("file", "", "`path` of the credentials, which must not exist (default NAME.yaml)")
	cli.CommandLineOnly(cmd, "file")
	var config *client.Config
	config = connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		name := strings.TrimSpace(args[0])
		if rights.Role == "" {
			return cli.Usagef("pass --role admin, operator or viewer")
		}
		if err := wire.CheckName("user name", name); err != nil {
			return err
		}
		path := cmp.Or(*file, name+".yaml")
		if err := reserveFile(path); err != nil {
			return err
		}
		user, err := addUser(cmd, master, name, *rights, config.CA, path)
		if err != nil {
			return errors.Join(err, os.Remove(path))
		}
		warnOfEmptyScope(cmd, master, user)
		return printResult(cmd, output, struct {
			client.User
			File string `json:"file"`
		}{user, path}, fmt.Sprintf("Added %s. The credentials are in %s.", describeUser(user), path))
	})
	return cmd
}

// warnOfEmptyScope only warns, since the nodes may have yet to join.
func warnOfEmptyScope(cmd *cobra.Command, master *client.Client, user client.User) {
	if user.Target == "" {
		return
	}
	if nodes, err := master.Nodes(cmd.Context(), user.Target); err == nil && len(nodes) == 0 {
		cli.Warn(cmd, shellquote.Quote(user.Target)+" selects no node at present")
	}
}

// reserveFile comes first, so that no user is added whose key has nowhere to go.
func reserveFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is never overwritten: move it, or pass --file", path)
	} else if err != nil {
		return err
	}
	return file.Close()
}

func addUser(cmd *cobra.Command, master *client.Client, name string, rights client.Rights, ca, path string) (client.User, error) {
	user, credentials, err := master.AddUser(cmd.Context(), name, rights)
	if err != nil {
		return user, err
	}
	credentials.CA = cmp.Or(credentials.CA, ca)
	data, err := credentials.Encode("The credentials of the kmaster user " + name + ". Keep them secret.")
	if err == nil {
		err = durable.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return user, fmt.Errorf("%s was added, but the key is lost, so remove the user and start again: %w", name, err)
	}
	return user, nil
}

func usersSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Change a user's role or target; the user's file stays good",
		Long: `Change a user's role or target, with effect at once. What is not given stays as it is, and only --no-target lifts
a limit. An admin who gets another role loses the join tokens that it made.`,
		Example: `  kmaster users set alice --role viewer
  kmaster users set web-ci --target 'role:web or role:cache'
  kmaster users set web-ci --no-target`,
		Args: cobra.ExactArgs(1),
	}
	output, rights := cli.AddOutput(cmd), addRightsFlags(cmd, "new `role` of the user", "pass --no-target")
	noTarget := cmd.Flags().Bool("no-target", false, "lift the limit, so that an operator has every node")
	cli.CommandLineOnly(cmd, "no-target")
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		if *rights == (client.Rights{}) && !*noTarget {
			return cli.Usagef("pass --role, --target or --no-target")
		}
		user, revoked, err := master.SetUser(cmd.Context(), strings.TrimSpace(args[0]), *rights, *noTarget)
		if err != nil {
			return err
		}
		warnOfEmptyScope(cmd, master, user)
		line := "Now " + describeUser(user)
		if user.KeptTarget != "" {
			line += ", on every node; as an operator it would again be limited to " + shellquote.Quote(user.KeptTarget)
		} else if user.Role == "operator" && user.Target == "" {
			line += ", on every node"
		}
		return printResult(cmd, output, struct {
			client.User
			RevokedTokens []string `json:"revoked_tokens"`
		}{user, revoked}, line+"."+describeRevoked(revoked))
	})
	return cmd
}

func describeRevoked(tokens []string) string {
	if len(tokens) == 0 {
		return ""
	}
	return fmt.Sprintf(" Revoked %s that it made: %s.", console.Count(len(tokens), "token"), strings.Join(tokens, ", "))
}

func usersRenewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "renew NAME",
		Short:   "Let a user back in whose certificate has expired, with the same file",
		Example: "  kmaster users renew alice",
		Args:    cobra.ExactArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		user, err := master.ExtendUser(cmd.Context(), strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		return printResult(cmd, output, user, fmt.Sprintf("The file of %s renews itself at its next use before %s.", user.Name, console.LocalTime(user.Expires)))
	})
	return cmd
}

func usersRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "End a user's access at once",
		Long: `End a user's access at once, and revoke the join tokens that the user made. Jobs that the user submitted go on.
For the built-in admin, revoke every copy of admin.yaml: each master then writes one with a new key.`,
		Example: "  kmaster users remove alice\n  kmaster users remove admin",
		Args:    cobra.ExactArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		name := strings.TrimSpace(args[0])
		revoked, err := master.RemoveUser(cmd.Context(), name)
		if err != nil {
			return err
		}
		line := "Removed " + name + "."
		if name == connect.BuiltInAdmin {
			line = "Revoked every copy of admin.yaml. Each master writes a new one in its data folder."
		}
		return printResult(cmd, output, struct {
			Removed       string   `json:"removed"`
			RevokedTokens []string `json:"revoked_tokens"`
		}{name, revoked}, line+describeRevoked(revoked))
	})
	return cmd
}
