package offline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func initCommand(shipped fs.FS) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write the shipped Kubernetes tree",
		Long:    "Write top.sls.yaml, states/ and pillar/ into DIR, or the working directory. If any of the files exists, nothing is written.",
		Example: "  kmaster init tree",
		Args:    cobra.MaximumNArgs(1),
	}
	output := cli.AddOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := "."
		if len(args) > 0 {
			dir = filepath.Clean(args[0])
		}
		files, err := newFiles(shipped, dir)
		if err != nil {
			return err
		}
		if err := os.CopyFS(dir, shipped); err != nil {
			return err
		}
		if output.IsJSON() {
			return cli.WriteJSON(cmd.OutOrStdout(), struct {
				Dir   string   `json:"dir"`
				Files []string `json:"files"`
			}{dir, files})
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
