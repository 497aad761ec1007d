package offline

import (
	"fmt"

	"github.com/spf13/cobra"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
)

// TreeFlags are what any command that compiles profiles takes: the tree's flags, --calls and --matrix.
type TreeFlags struct {
	*cli.TreeFlags
	CallsFile, MatrixFile string
}

// AddTreeFlags adds them to cmd.
func AddTreeFlags(cmd *cobra.Command) *TreeFlags {
	f := &TreeFlags{TreeFlags: cli.AddTreeFlags(cmd)}
	cmd.Flags().StringVar(&f.CallsFile, "calls", "", "YAML or JSON `file` of answers to functions that ask about the host")
	cmd.Flags().StringVar(&f.MatrixFile, "matrix", "", "`file` of roles and providers, in place of the matrix in top.sls.yaml")
	return f
}

// Open returns a compiler of the tree, with its matrix.
func (f *TreeFlags) Open() (Compiler, error) {
	c, err := f.OpenUnchecked()
	if err == nil && f.MatrixFile == "" {
		_, err = top.ReadSettings(c.Tree, c.Cache)
	}
	return c, err
}

// OpenUnchecked is Open for a command that reports the errors of top.sls.yaml itself. It takes what it can of the matrix.
func (f *TreeFlags) OpenUnchecked() (c Compiler, err error) {
	c = Compiler{Set: f.Set, Cache: render.NewCache()}
	if c.Tree, err = f.OpenTree(); err != nil {
		return c, err
	}
	if c.Calls, err = ReadFlag("--calls", f.CallsFile, ReadCalls); err != nil {
		return c, err
	}
	if f.MatrixFile != "" {
		c.Matrix, err = ReadFlag("--matrix", f.MatrixFile, top.ReadMatrix)
		return c, err
	}
	settings, _ := top.ReadSettings(c.Tree, c.Cache)
	c.Matrix = settings.Matrix
	return c, nil
}

// ReadFlag reads the file that a flag names, if it names one.
func ReadFlag[T any](flag, name string, read func(tree.File) (T, error)) (none T, err error) {
	if name == "" {
		return none, nil
	}
	file, err := tree.OpenFile(name)
	if err != nil {
		return none, fmt.Errorf("%s: %w", flag, err)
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
