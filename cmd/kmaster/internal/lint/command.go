package lint

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/ui/cli"
)

var writers = map[string]func(Report, io.Writer) error{
	cli.Text: Report.WriteText,
	cli.JSON: func(r Report, w io.Writer) error { return cli.WriteJSON(w, r) },
	"sarif":  Report.WriteSARIF,
	"github": Report.WriteGitHub,
	"gitlab": Report.WriteGitLab,
}

// Command returns `lint`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint [SLS...]",
		Short: "Find what is wrong with a tree, on every profile, with no master or node",
		Long: "Check the top file, or the named SLS files, for each role on each provider of the matrix. Nothing is executed.\n" +
			"Errors exit with 1. The comment `# kmaster-lint: ignore RULE` silences a finding on its line or the next.",
		Example: "  kmaster lint --strict\n  kmaster lint -o github\n  kmaster lint nginx --states nginx-formula --pillar pillar.yaml",
	}
	flags, output := offline.AddTreeFlags(cmd), cli.AddOutput(cmd, cli.Text, cli.JSON, "sarif", "github", "gitlab")
	strict := cmd.Flags().Bool("strict", false, "exit with 1 on warnings too")
	withSalt := cmd.Flags().Bool("with-salt", false, "the nodes' Python has Salt, which provides the functions that kmaster lacks")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		job, err := open(flags)
		if err != nil {
			return err
		}
		job.SLS, job.WithSalt = names, *withSalt
		report, err := Check(cmd.Context(), job)
		if err != nil {
			return err
		}
		if err := writers[output.Format()](report, cmd.OutOrStdout()); err != nil {
			return err
		}
		if output.Format() == "sarif" || output.Format() == "gitlab" {
			fmt.Fprint(cmd.ErrOrStderr(), report.summary()) // these go to a file, and the job's log would be empty
		}
		if report.Fails(*strict) {
			return cli.Exit(cli.Failed)
		}
		return nil
	}
	return cmd
}

func open(flags *offline.TreeFlags) (Job, error) {
	compiler, err := flags.OpenUnchecked()
	if err != nil {
		return Job{}, err
	}
	job := Job{Tree: compiler.Tree, Set: compiler.Set, Answers: compiler.Host}
	for _, profile := range offline.Profiles(compiler.Matrix) {
		grains, err := profile.AllGrains()
		if err != nil {
			return Job{}, err
		}
		job.Profiles = append(job.Profiles, Profile{profile.Name(), grains})
	}
	return job, nil
}
