// Package diff is `kmaster diff`: it finds the two versions of a tree and the profiles or nodes, and prints the report.
package diff

import (
	"bufio"
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
)

// minMaxSize leaves room for a Markdown report's head, and for saying what is left out.
const minMaxSize = 4096

type options struct {
	*offline.TreeFlags
	output    *cli.Output
	inventory string
	exitCode  bool
	maxSize   int
}

// Command returns `diff`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff BASE [HEAD]",
		Short: "Show what a change to the tree does to each profile or node",
		Long: "Show the states that differ between two versions of the tree, with diffs of the rendered files and the reactions\n" +
			"that follow. BASE and HEAD are git revisions or folders; HEAD defaults to the working tree. Nothing is executed.",
		Example: "  kmaster diff HEAD\n  kmaster diff origin/main HEAD -o markdown > comment.md\n" +
			"  kmaster nodes export > fleet.json && kmaster diff HEAD --inventory fleet.json",
		Args: cobra.RangeArgs(1, 2),
	}
	o := &options{TreeFlags: offline.AddTreeFlags(cmd), output: cli.AddOutput(cmd, cli.Text, cli.JSON, "markdown", "html")}
	flags := cmd.Flags()
	flags.StringVar(&o.inventory, "inventory", "", "`file` from kmaster nodes export, whose nodes replace the matrix")
	flags.BoolVar(&o.exitCode, "exit-code", false, "exit with 2 if there are changes, compared or not")
	flags.IntVar(&o.maxSize, "max-size", markup.CommentLimit, "the most `bytes` of Markdown to print; 0 is no limit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return o.run(cmd.Context(), args, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}

func (o *options) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if o.maxSize != 0 && o.maxSize < minMaxSize {
		return cli.Usagef("--max-size must be 0 or at least %d", minMaxSize)
	}
	scratch, err := os.MkdirTemp("", "kmaster-diff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	r, err := o.compare(ctx, args, scratch)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(stdout)
	switch o.output.Format() {
	case cli.JSON:
		err = cli.WriteJSON(out, r)
	case "markdown":
		_, err = out.WriteString(r.markdown(o.maxSize))
	case "html":
		err = r.writeHTML(out)
	default:
		r.writeText(out, console.PainterFor(stdout))
	}
	if err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	r.writeProblems(stderr)
	switch {
	case len(r.Errors) > 0:
		return cli.Exit(cli.Failed)
	case len(r.Changes)+len(r.NotCompared) > 0 && o.exitCode:
		return cli.Exit(cli.Changes)
	}
	return nil
}

func (o *options) compare(ctx context.Context, args []string, scratch string) (*result, error) {
	base, head, err := o.versions(ctx, args, scratch)
	if err != nil {
		return nil, err
	}
	r := &result{Base: base.label, Head: head.label, Notes: []string{}, NotCompared: []notCompared{}, noun: "profile"}
	for _, note := range slices.Concat(base.notes, head.notes) {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
	subjects, err := o.subjects(r, base, head)
	if err != nil {
		return nil, err
	}
	r.noteSettings(base, head)
	rev := &review{result: r, sides: [2]*version{base, head}}
	rev.comparison = compare.Comparison{Base: base.Version, Head: head.Version, Set: o.Set, Fleet: subjects}
	rev.comparison.Published = o.output.Format() == "markdown" || o.output.Format() == "html"
	if err := rev.run(ctx, subjects); err != nil {
		return nil, err
	}
	sides := map[compare.Side]*version{compare.Base: base, compare.Head: head}
	for _, problems := range [][]compare.Problem{r.Errors, r.Warnings} {
		for i, p := range problems {
			problems[i].Problem = sides[p.Side].locate(p.Problem)
		}
	}
	return r, nil
}
