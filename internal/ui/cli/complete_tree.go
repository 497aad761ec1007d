package cli

import (
	"github.com/spf13/cobra"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
)

// treeOf opens the tree that the flags of cmd name. For a command without them, that is the working folder.
func treeOf(cmd *cobra.Command) (*tree.Tree, error) {
	var options tree.Options
	options.Dir, _ = cmd.Flags().GetString("tree")
	options.States, _ = cmd.Flags().GetStringArray("states")
	options.Pillar, _ = cmd.Flags().GetStringArray("pillar")
	return tree.Open(options)
}

func slsNames(cmd *cobra.Command) ([]Candidate, error) {
	files, err := treeOf(cmd)
	if err != nil {
		return nil, err
	}
	names, err := render.New(files.States, render.Node{}, nil).MatchSLS("*")
	var candidates []Candidate
	for _, name := range names {
		if name+".sls" != tree.TopName {
			candidates = append(candidates, Candidate{Word: name})
		}
	}
	return candidates, err
}

// MatrixNames offers the roles of the tree's matrix if kind is "role", and otherwise its providers.
func MatrixNames(kind string) Source {
	return func(cmd *cobra.Command) (candidates []Candidate, err error) {
		matrix, err := matrixOf(cmd)
		variants := matrix.Providers
		if kind == "role" {
			variants = matrix.Roles
		}
		for _, variant := range variants {
			candidates = append(candidates, Candidate{Word: variant.Name})
		}
		return candidates, err
	}
}

func matrixOf(cmd *cobra.Command) (top.Matrix, error) {
	if path, _ := cmd.Flags().GetString("matrix"); path != "" {
		file, err := tree.OpenFile(path)
		if err != nil {
			return top.Matrix{}, err
		}
		return top.ReadMatrix(file)
	}
	files, err := treeOf(cmd)
	if err != nil {
		return top.Matrix{}, err
	}
	settings, err := top.ReadSettings(files, nil)
	return settings.Matrix, err
}
