package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/target"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// nodesSet is one run of `nodes set`.
type nodesSet struct {
	cmd                              *cobra.Command
	master                           *client.Client
	output                           *cli.Output
	target, provider                 string
	roles, added, removed, addresses []string
	dryRun, yes, trustGrains         bool
}

// nodeSettings is what `nodes set` can change.
type nodeSettings struct {
	Roles     []string `json:"roles"`
	Provider  string   `json:"provider"`
	Addresses []string `json:"addresses"`
}

// nodeEdit is the change of one node, as -o json prints it.
type nodeEdit struct {
	ID      string       `json:"id"`
	Old     nodeSettings `json:"old"`
	New     nodeSettings `json:"new"`
	Changed bool         `json:"changed"` // in a dry run, whether it would be
}

func nodesSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set ID",
		Short: "Change the roles, provider or addresses of nodes",
		Long: `Replace a node's roles, provider or addresses. What is not named stays, and an empty value clears.

With --target in place of the ID, it shows the change of each node, and asks first at a terminal. Roles and providers earn
secrets, so a target that goes by what nodes say of themselves, such as a grain, needs --trust-grains.`,
		Example: `  kmaster nodes set w1 --role node --role ingress
  kmaster nodes set w1 --provider aws --role ''
  kmaster nodes set --target 'web*' --add-role web --dry-run`,
		Args: cobra.MaximumNArgs(1),
	}
	s, flags := &nodesSet{cmd: cmd, output: cli.AddOutput(cmd)}, cmd.Flags()
	flags.StringSliceVar(&s.roles, "role", nil, "`role` of the node, in place of those that it has (repeatable)")
	flags.StringSliceVar(&s.added, "add-role", nil, "`role` to give it beside those that it has (repeatable)")
	flags.StringSliceVar(&s.removed, "remove-role", nil, "`role` to take from it (repeatable)")
	flags.StringVar(&s.provider, "provider", "", "`provider` of the node")
	flags.StringSliceVar(&s.addresses, "address", nil, "`address` that may go into the node's certificates (repeatable)")
	flags.StringVarP(&s.target, "target", "t", "", "change the nodes that match this compound `expression`")
	flags.BoolVar(&s.trustGrains, "trust-grains", false, "let the target go by grains, the pillar, nodegroups, and IDs that nobody has vouched for")
	flags.BoolVar(&s.dryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVarP(&s.yes, "yes", "y", false, "do not ask for confirmation")
	cli.CommandLineOnly(cmd, "role", "add-role", "remove-role", "provider", "address", "target", "trust-grains")
	cli.NeverEmpty(cmd, "target", "'*' means every node")
	connect.Run(cmd, func(_ *cobra.Command, master *client.Client, args []string) error {
		s.master = master
		if err := s.check(args); err != nil {
			return err
		} else if len(args) == 1 {
			return s.setOne(strings.TrimSpace(args[0]))
		}
		return s.setTargeted()
	})
	return cmd
}

func (s *nodesSet) check(args []string) (err error) {
	given := s.cmd.Flags().Changed
	switch editsRoles := len(s.added)+len(s.removed) > 0; {
	case (len(args) == 1) == (s.target != ""):
		return cli.Usagef("give either a node's ID or --target")
	case !given("role") && !given("provider") && !given("address") && !editsRoles:
		return cli.Usagef("nothing to set: give --role, --add-role, --remove-role, --provider or --address")
	case given("role") && editsRoles:
		return cli.Usagef("--role replaces all roles, so it cannot go with --add-role or --remove-role")
	case given("address") && s.target != "":
		return cli.Usagef("an address belongs to one node, so --address cannot go with --target")
	}
	// A dry run does not reach the master's own check.
	for _, roles := range [][]string{s.roles, s.added, s.removed} {
		for i := range roles {
			roles[i] = strings.TrimSpace(roles[i])
			err = cmp.Or(err, wire.CheckName("role", roles[i]))
		}
	}
	if s.provider != "" {
		err = cmp.Or(err, wire.CheckName("provider", s.provider))
	}
	if at := slices.IndexFunc(s.added, func(role string) bool { return slices.Contains(s.removed, role) }); at >= 0 {
		return cli.Usagef("the role %.80q is both added and removed", s.added[at])
	}
	return err
}

// plan returns what becomes of a node, and the request for it.
func (s *nodesSet) plan(node client.Node) (nodeEdit, client.NodeChange) {
	given, change := s.cmd.Flags().Changed, client.NodeChange{}
	old := nodeSettings{node.Roles, node.Provider, node.Addresses}
	next, roles := old, slices.Concat(node.Roles, s.added)
	if given("role") {
		roles = s.roles
	}
	if given("role") || len(s.added)+len(s.removed) > 0 {
		next.Roles, change.Roles = []string{}, &next.Roles
		for _, role := range roles {
			if !slices.Contains(next.Roles, role) && !slices.Contains(s.removed, role) {
				next.Roles = append(next.Roles, role)
			}
		}
	}
	if given("provider") {
		next.Provider, change.Provider = s.provider, &s.provider
	}
	if given("address") {
		next.Addresses, change.Addresses = s.addresses, &s.addresses
	}
	changed := !slices.Equal(old.Roles, next.Roles) || old.Provider != next.Provider || !slices.Equal(old.Addresses, next.Addresses)
	return nodeEdit{ID: node.ID, Old: old, New: next, Changed: changed}, change
}

func (s *nodesSet) setOne(id string) error {
	node, _, err := s.master.Node(s.cmd.Context(), id)
	if err != nil {
		return err
	} else if s.dryRun {
		return s.setAll([]client.Node{node})
	}
	_, change := s.plan(node)
	if node, err = s.master.SetNode(s.cmd.Context(), id, change); err != nil {
		return err
	}
	if s.output.IsJSON() {
		return cli.WriteJSON(s.cmd.OutOrStdout(), node)
	}
	return printNode(s.cmd, node)
}

func (s *nodesSet) setTargeted() error {
	nodes, err := s.master.Nodes(s.cmd.Context(), s.target)
	if err != nil {
		return err
	} else if len(nodes) == 0 {
		return fmt.Errorf("no node matches %s", shellquote.Quote(s.target))
	}
	if !s.trustGrains {
		if err := s.checkFixed(nodes); err != nil {
			return err
		}
	}
	return s.setAll(nodes)
}

// checkFixed refuses a target by which a node could choose its own roles.
func (s *nodesSet) checkFixed(nodes []client.Node) error {
	const remedy = "Roles and providers earn secrets, so check the list that --trust-grains --dry-run shows, and then pass --trust-grains"
	expr, err := target.Parse(s.target, nil)
	if err != nil { // the master has read it, with the nodegroups that only it knows
		return fmt.Errorf("a nodegroup may go by grains, which nodes choose themselves. %s", remedy)
	}
	for _, node := range nodes {
		if edit, _ := s.plan(node); !edit.Changed {
			continue
		}
		switch fact, err := node.OwnChoice(expr); {
		case err != nil:
			return err
		case fact == target.FactID:
			return fmt.Errorf("the target selects %s by an ID that it chose itself: run `kmaster nodes approve %[1]s` first. %s", node.ID, remedy)
		case fact == target.FactPillar:
			return fmt.Errorf("the target selects %s by its pillar, which can depend on grains that it chooses. %s", node.ID, remedy)
		case fact != "":
			return fmt.Errorf("the target selects %s by the grain %.80q, which it chooses itself. %s", node.ID, fact, remedy)
		}
	}
	return nil
}

// setAll changes exactly the nodes that it has shown.
func (s *nodesSet) setAll(nodes []client.Node) error {
	edits, changes := make([]nodeEdit, len(nodes)), make([]client.NodeChange, len(nodes))
	var rows [][]string
	for i, node := range nodes {
		if edits[i], changes[i] = s.plan(node); edits[i].Changed {
			rows = append(rows, []string{node.ID, edits[i].describe()})
		}
	}
	asks := !s.yes && !s.dryRun && len(rows) > 0 && console.IsTerminal(s.cmd.InOrStdin())
	preview := s.cmd.OutOrStdout()
	if s.output.IsJSON() || asks {
		preview = s.cmd.ErrOrStderr()
	}
	err := printTable(preview, rows)
	if err == nil && asks {
		err = confirm(s.cmd)
	}
	if err != nil {
		return err
	}
	verb, done := "Changed", 0
	if s.dryRun {
		verb = "Would change"
	}
	for i, edit := range edits {
		if !edit.Changed || s.dryRun {
			continue
		}
		if _, err := s.master.SetNode(s.cmd.Context(), edit.ID, changes[i]); err != nil {
			return fmt.Errorf("stopped at %s, with the %d before it changed; the same command does the rest: %w", edit.ID, done, err)
		}
		done++
	}
	return printResult(s.cmd, s.output, struct {
		DryRun bool       `json:"dry_run"`
		Nodes  []nodeEdit `json:"nodes"`
	}{s.dryRun, edits}, fmt.Sprintf("%s %d of %s.", verb, len(rows), console.Count(len(nodes), "node")))
}

func (e nodeEdit) describe() string {
	var parts []string
	add := func(name, old, next string) {
		if old != next {
			parts = append(parts, name+": "+cmp.Or(old, "none")+" -> "+cmp.Or(next, "none"))
		}
	}
	add("roles", strings.Join(e.Old.Roles, ","), strings.Join(e.New.Roles, ","))
	add("provider", e.Old.Provider, e.New.Provider)
	add("addresses", strings.Join(e.Old.Addresses, ","), strings.Join(e.New.Addresses, ","))
	return strings.Join(parts, "; ")
}
