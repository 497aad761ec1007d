package operator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/cli"
	"kmaster/internal/client"
	"kmaster/internal/durable"
	"kmaster/internal/shellquote"
	"kmaster/internal/wire"
)

const builtInAdmin = "admin"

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
	connect(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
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
	connect(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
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
		if row[3], row[4] = localTime(user.Created), localTime(user.Expires); time.Now().After(user.Expires) {
			row[4] += " (expired)"
		}
	}
	return row
}

// addRightsFlags returns a function that checks the flags and gives their rights.
func addRightsFlags(cmd *cobra.Command) func() (client.Rights, error) {
	var rights client.Rights
	cli.AddChoice(cmd.Flags(), &rights.Role, "role", "`role` of the user (required)", "", "admin", "operator", "viewer")
	cmd.Flags().StringVarP(&rights.Target, "target", "t", "", "limit an operator to the nodes that this `expression` selects by ID, role and provider")
	cli.CommandLineOnly(cmd, "role", "target")
	cli.NeverEmpty(cmd, "target", "leave it out to give the operator every node")
	return func() (client.Rights, error) {
		if rights.Role == "" {
			return rights, cli.Usagef("pass --role admin, operator or viewer")
		}
		return rights, nil
	}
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
	output, rightsOf := cli.AddOutput(cmd), addRightsFlags(cmd)
	file := cmd.Flags().String("file", "", "`path` of the credentials, which must not exist (default NAME.yaml)")
	cli.CommandLineOnly(cmd, "file")
	var config *client.Config
	config = connect(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		name := strings.TrimSpace(args[0])
		rights, err := rightsOf()
		if err := cmp.Or(err, wire.CheckName("user name", name)); err != nil {
			return err
		}
		path := cmp.Or(*file, name+".yaml")
		if err := reserve(path); err != nil {
			return err
		}
		user, err := addUser(cmd, master, name, rights, config.CA, path)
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

// reserve comes first, so that no user is added whose key has nowhere to go.
func reserve(path string) error {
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
	credentials.CA = ca
	data, err := credentials.Encode("The credentials of the kmaster user " + name + ". Keep them secret.")
	if err == nil {
		err = durable.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return user, fmt.Errorf("%s was added, but the key is lost, so remove the user and start again: %w", name, err)
	}
	return user, nil
}

// userChange makes change the work of a command that takes a user's name and prints the user.
func userChange(cmd *cobra.Command, change func(master *client.Client, name string) (client.User, string, error)) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	output := cli.AddOutput(cmd)
	connect(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		user, line, err := change(master, strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		return printResult(cmd, output, user, line)
	})
	return cmd
}

func usersSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set NAME --role ROLE",
		Short:   "Replace a user's role and target; the user's file stays good",
		Long:    "Replace a user's role and target, with effect at once. Without --target, an operator has every node.",
		Example: "  kmaster users set alice --role viewer\n  kmaster users set web-ci --role operator --target 'role:web or role:cache'",
	}
	rightsOf := addRightsFlags(cmd)
	return userChange(cmd, func(master *client.Client, name string) (client.User, string, error) {
		rights, err := rightsOf()
		if err != nil {
			return client.User{}, "", err
		}
		user, err := master.SetUser(cmd.Context(), name, rights)
		warnOfEmptyScope(cmd, master, user)
		line := "Now " + describeUser(user) + "."
		if user.Role == "operator" && user.Target == "" {
			line = "Now " + describeUser(user) + ", on every node."
		}
		return user, line, err
	})
}

func usersRenewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "renew NAME",
		Short:   "Let a user back in whose certificate has expired, with the same file",
		Example: "  kmaster users renew alice",
	}
	return userChange(cmd, func(master *client.Client, name string) (client.User, string, error) {
		user, err := master.ExtendUser(cmd.Context(), name)
		return user, fmt.Sprintf("The file of %s renews itself at its next use before %s.", name, localTime(user.Expires)), err
	})
}

func usersRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "End a user's access at once",
		Long: `End a user's access at once. Jobs that the user submitted go on.
For the built-in admin, revoke every copy of admin.yaml: each master then writes one with a new key.`,
		Example: "  kmaster users remove alice\n  kmaster users remove admin",
		Args:    cobra.ExactArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		name := strings.TrimSpace(args[0])
		if err := master.RemoveUser(cmd.Context(), name); err != nil {
			return err
		}
		line := "Removed " + name + "."
		if name == builtInAdmin {
			line = "Revoked every copy of admin.yaml. Each master writes a new one in its data folder."
		}
		return printResult(cmd, output, map[string]string{"removed": name}, line)
	})
	return cmd
}
