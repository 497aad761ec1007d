package offline

import (
	"fmt"

	"github.com/spf13/cobra"

	"kmaster/internal/cli"
	"kmaster/internal/diag"
	"kmaster/internal/render"
	"kmaster/internal/top"
	"kmaster/internal/tree"
	"kmaster/internal/value"
)

// treeFlags are what any command that compiles profiles takes.
type treeFlags struct {
	*cli.TreeFlags
	calls, matrix string
}

func addTreeFlags(cmd *cobra.Command) *treeFlags {
	f := &treeFlags{TreeFlags: cli.AddTreeFlags(cmd)}
	cmd.Flags().StringVar(&f.calls, "calls", "", "YAML or JSON `file` of answers to functions that ask about the host")
	cmd.Flags().StringVar(&f.matrix, "matrix", "", "`file` of roles and providers, in place of the matrix in top.sls.yaml")
	return f
}

func (f *treeFlags) open() (c Compiler, matrix top.Matrix, err error) {
	c = Compiler{Set: f.Set, Cache: render.NewCache()}
	if c.Tree, err = tree.Open(f.Options); err != nil {
		return c, matrix, err
	}
	if f.calls != "" {
		if c.Calls, err = readFlag("--calls", f.calls, ReadCalls); err != nil {
			return c, matrix, err
		}
	}
	if f.matrix != "" {
		matrix, err = readFlag("--matrix", f.matrix, top.ReadMatrix)
		c.Fleet = matrix
		return c, matrix, err
	}
	settings, err := top.ReadSettings(c.Tree, c.Cache)
	c.Fleet = settings.Matrix
	return c, settings.Matrix, err
}

func readFlag[T any](flag, name string, read func(tree.File) (T, error)) (result T, err error) {
	file, err := tree.OpenFile(name)
	if err != nil {
		return result, fmt.Errorf("%s: %w", flag, err)
	}
	return read(file)
}

func readGrains(file tree.File) (*value.Dict, error) {
	root, err := readData(file)
	grains, ok := root.Value.(*value.Dict)
	if !ok && root.Value != nil {
		return nil, diag.At(diag.Pos{File: file.Origin, Line: root.Line}, "grains must be a mapping, not %s", value.TypeName(root.Value))
	}
	return grains, err
}
