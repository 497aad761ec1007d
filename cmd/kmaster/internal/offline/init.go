package offline

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// examples holds minimal/, the tree of `init --minimal`.
//
//go:embed minimal
var examples embed.FS

func initCommand(shipped fs.FS) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write the shipped Kubernetes tree, or a minimal one",
		Long:    "Write top.sls.yaml, states/ and pillar/ into DIR, or the working directory. If any of the files exists, nothing is written.",
		Example: "  kmaster init tree\n  kmaster init --minimal tree",
		Args:    cobra.MaximumNArgs(1),
	}
	output := cli.AddOutput(cmd)
	minimal := cmd.Flags().Bool("minimal", false, "write a tree of 20 lines to start from, with no Kubernetes")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		tree := shipped
		if *minimal {
			if tree, err = fs.Sub(examples, "minimal"); err != nil {
				return err
			}
		}
		dir := "."
		if len(args) > 0 {
			dir = filepath.Clean(args[0])
		}
		files, err := newFiles(tree, dir)
		if err != nil {
			return err
		}
		if err := os.CopyFS(dir, tree); err != nil {
			return err
		}
		if output.IsJSON() {
			return cli.WriteJSON(cmd.OutOrStdout(), struct {
				Dir   string   `json:"dir"`
				Files []string `json:"files"`
			}{dir, files})
		}
		if dir == "." {
			dir = "the working directory"
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s to %s. There, `kmaster render` shows what a node would get.\n",
			console.Count(len(files), "file"), console.Line(dir))
		return err
	}
	return cmd
}

// newFiles lists the files of shipped, and fails if dir has something in the way of one.
func newFiles(shipped fs.FS, dir string) ([]string, error) {
	var files []string
	err := fs.WalkDir(shipped, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files = append(files, name)
		path := filepath.Join(dir, name)
		switch _, err := os.Lstat(path); {
		case err == nil:
			return fmt.Errorf("%s exists, so nothing was written; choose another folder", path)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
		return nil
	})
	return files, err
}
