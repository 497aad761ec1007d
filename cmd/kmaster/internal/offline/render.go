package offline

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

type renderOptions struct {
	*TreeFlags
	output                           *cli.Output
	id, role, provider, grains, file string
	top, showSecrets                 bool
}

func renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render [SLS...]",
		Short: "Show the states that a node would get, with no master or node",
		Long: "Compile the top file, or the named SLS files, for one profile: a Debian host with a role and a provider.\n" +
			"Without --grains, the first role and provider of the matrix are the defaults. Of a workflow, it shows the steps. Nothing is executed.",
		Example: "  kmaster render --role master --provider gce\n  kmaster render --role node --file /etc/docker/daemon.json\n" +
			"  kmaster render --id web1 --top\n" +
			"  kmaster render nginx --states nginx-formula --pillar pillar.yaml --grains web1.json -o json",
	}
	o := &renderOptions{TreeFlags: AddTreeFlags(cmd), output: cli.AddOutput(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&o.id, "id", "", "the node's `name`, for targets such as 'web*'")
	flags.StringVar(&o.role, "role", "", "the node's `role`")
	flags.StringVar(&o.provider, "provider", "", "the node's `provider`")
	flags.StringVar(&o.grains, "grains", "", "YAML or JSON `file` of the node's grains")
	flags.BoolVar(&o.top, "top", false, "list the SLS names that the top file gives")
	flags.StringVar(&o.file, "file", "", "print the text that would land at `path`")
	flags.BoolVar(&o.showSecrets, "show-secrets", false, "print what is made from pillar secrets too")
	cli.CommandLineOnly(cmd, "show-secrets")
	cmd.MarkFlagsMutuallyExclusive("top", "file")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if o.showSecrets {
			if err := cli.PrivateOutput(cmd); err != nil {
				return err
			}
		}
		return o.run(cmd.Context(), names, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}

func (o *renderOptions) run(ctx context.Context, names []string, stdout, stderr io.Writer) error {
	if o.top && len(names) > 0 {
		return cli.Usagef("--top lists what the top file gives, so it takes no SLS names")
	}
	compiler, err := o.Open()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(names, workflow.NewFinder(compiler.Tree.States).Is) {
		return o.printWorkflow(ctx, compiler, names, stdout, stderr)
	}
	profile, err := o.profile(compiler.Matrix, stderr)
	if err != nil {
		return err
	}
	compile := compiler.Compile
	if o.top {
		compile = compiler.Select
	}
	compiled, err := compile(ctx, profile, names)
	if err != nil {
		return err
	}
	printWarnings(stderr, compiled)
	if o.showSecrets && len(value.StandInTexts(compiled.Renderer.Node().Pillar)) > 0 {
		fmt.Fprintln(stderr, "warning: only a master can decrypt the pillar's encrypted values, so each is shown as a made-up text")
	}
	switch {
	case o.top:
		return printNames(stdout, compiled, o.output.IsJSON())
	case o.file != "":
		return o.printFile(ctx, stdout, compiled)
	}
	chunks := compiled.Chunks
	if !o.showSecrets {
		chunks = withoutSecrets(compiled)
	}
	if o.output.IsJSON() {
		return printLowstate(stdout, chunks)
	}
	return printStates(stdout, chunks)
}

func (o *renderOptions) profile(matrix top.Matrix, stderr io.Writer) (p Profile, err error) {
	p.ID = strings.TrimSpace(o.id)
	if p.Role, err = findVariant("role", o.role, matrix.Roles); err != nil {
		return p, err
	}
	if p.Provider, err = findVariant("provider", o.provider, matrix.Providers); err != nil {
		return p, err
	}
	if o.grains != "" {
		p.Grains, err = ReadFlag("--grains", o.grains, readGrains)
		return p, err
	}
	chosen := p
	if p.Role.Name == "" && len(matrix.Roles) > 0 {
		p.Role = matrix.Roles[0]
	}
	if p.Provider.Name == "" && len(matrix.Providers) > 0 {
		p.Provider = matrix.Providers[0]
	}
	if p != chosen {
		fmt.Fprintf(stderr, "Rendering for %s; --role and --provider choose another profile.\n", console.Line(p.String()))
	}
	return p, nil
}
