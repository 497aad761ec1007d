package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

type options struct {
	tree              *offline.TreeFlags
	output            *cli.Output
	check, write, why string
	live              bool
}

// Command returns `matrix`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "matrix",
		Short: "Show which bundles each role gets on each provider",
		Long: "Show which bundles each role gets on each provider. Every profile is compiled and its files are rendered,\n" +
			"so a bundle that breaks shows in its cell, and the exit code is 1. Only --live needs a master.",
		Example: "  kmaster matrix\n  kmaster matrix -o html > matrix.html\n  kmaster matrix --check README.md\n" +
			"  kmaster matrix --why logrotate\n  kmaster matrix --tree /srv --matrix profiles.yaml",
		Args: cobra.NoArgs,
	}
	o := &options{
		tree:   offline.AddTreeFlags(cmd),
		output: cli.AddOutput(cmd, cli.Text, cli.JSON, "markdown", "csv", "html"),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.check, "check", "", "fail if the table in this Markdown `file` is stale")
	flags.StringVar(&o.write, "write", "", "refresh the table in this Markdown `file`")
	flags.StringVar(&o.why, "why", "", "show the lines of the top file that give this `bundle`")
	flags.BoolVar(&o.live, "live", false, "count each cell's nodes that are converged, behind, failed or offline")
	cli.CommandLineOnly(cmd, "check", "write", "why", "live")
	cmd.MarkFlagsMutuallyExclusive("check", "write", "why", "live")
	connect.RunIf(cmd, &o.live, o.run)
	return cmd
}

func (o *options) run(cmd *cobra.Command, master *client.Client, _ []string) error {
	for name, text := range map[string]string{"check": o.check, "write": o.write, "why": o.why} {
		switch {
		case !cmd.Flags().Changed(name):
		case strings.TrimSpace(text) == "":
			return cli.Usagef("--%s is empty", name)
		case o.output.Format() != cli.Text && !o.output.IsJSON():
			return cli.Usagef("--%s prints text or json, not %s", name, o.output.Format())
		}
	}
	compiler, err := o.tree.Open()
	if err != nil {
		return err
	}
	if len(compiler.Matrix.Roles) == 0 || len(compiler.Matrix.Providers) == 0 {
		return errors.New("the matrix needs a role and a provider; list them under `matrix:` in top.sls.yaml, or in a --matrix file:\n" +
			"roles: {master: {mark: M}, node: {mark: n}}\nproviders: {gce: {title: GCE}}")
	}
	t, err := compute(cmd.Context(), compiler)
	if err == nil && o.live {
		t.fleet, err = readFleet(cmd.Context(), master, compiler.Tree, t.profiles)
	}
	if err != nil {
		return err
	}
	errs := t.errors()
	err = o.print(cmd.OutOrStdout(), t, len(errs) > 0)
	writeProblems(cmd.ErrOrStderr(), console.Yellow, "unknown:", t.unknowns())
	writeProblems(cmd.ErrOrStderr(), console.Red, "error:", errs)
	if err == nil && len(errs) > 0 {
		return cli.Exit(cli.Failed)
	}
	return err
}

func (o *options) print(w io.Writer, t *table, broken bool) error {
	switch {
	case o.write != "" && broken:
		return fmt.Errorf("%s is left as it was, because the tree has errors", o.write)
	case o.check != "" || o.write != "":
		return o.compare(w, t.withoutErrors())
	case o.why != "":
		explanation, err := t.explain(strings.TrimSpace(o.why))
		if err != nil {
			return err
		}
		return explanation.write(w, o.output.IsJSON())
	}
	return map[string]func(io.Writer) error{
		cli.Text: t.writeText, cli.JSON: t.writeJSON, "markdown": t.writeMarkdown, "csv": t.writeCSV, "html": t.writeHTML,
	}[o.output.Format()](w)
}

// compare is --check and --write.
func (o *options) compare(w io.Writer, t *table) error {
	doc, err := readDocument(cmp.Or(o.check, o.write))
	if err != nil {
		return err
	}
	differences := doc.differences(t.markdownTable())
	stale, message := len(differences) > 0, "The table in %s is up to date."
	switch {
	case stale && o.write != "":
		message, err = "Updated the table in %s. What was stale:", doc.write(t.markdownTable())
	case stale:
		message = "The table in %s is stale; `kmaster matrix --write %[1]s` refreshes it:"
	}
	if err != nil {
		return err
	}
	if o.output.IsJSON() {
		err = cli.WriteJSON(w, struct {
			File        string   `json:"file"`
			Stale       bool     `json:"stale"`
			Differences []string `json:"differences"`
		}{doc.path, stale, append([]string{}, differences...)})
	} else {
		lines := append([]string{fmt.Sprintf(message, console.Line(doc.path))}, differences...)
		_, err = fmt.Fprintln(w, console.Text(strings.Join(lines, "\n  ")))
	}
	if err == nil && stale && o.check != "" {
		return cli.Exit(cli.Failed)
	}
	return err
}
