package offline

import (
	"context"

	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/preview"
)

// Compiler compiles one tree for any number of profiles, concurrently if need be.
type Compiler struct {
	Tree   *tree.Tree
	Set    []string // pillar overrides
	Calls  Calls
	Matrix top.Matrix // its profiles answer a mine.get that Calls does not
	Cache  *render.Cache
}

// Compiled is a tree as one profile gets it. The renderer's Node has the grains and the pillar.
type Compiled struct {
	SLS      []string
	Renderer *render.Renderer
	Chunks   []*sls.Chunk
}

// Select does the master's part: the pillar and, unless names are given, the top file. It leaves Chunks empty.
func (c Compiler) Select(ctx context.Context, profile Profile, names []string) (Compiled, error) {
	grains, err := profile.AllGrains()
	if err != nil {
		return Compiled{}, err
	}
	data, err := pillar.Compile(ctx, c.Tree, grains, c.Set, c.Cache)
	if err != nil {
		return Compiled{}, err
	}
	if len(names) == 0 {
		if names, err = top.Select(ctx, c.Tree, grains, data, c.Cache); err != nil {
			return Compiled{}, err
		}
	}
	node := render.Node{Grains: grains, Pillar: data, Host: c.Host(grains, data)}
	return Compiled{SLS: names, Renderer: render.New(c.Tree.States, node, c.Cache)}, nil
}

// Compile is Select followed by the node's part, the states.
func (c Compiler) Compile(ctx context.Context, profile Profile, names []string) (Compiled, error) {
	compiled, err := c.Select(ctx, profile, names)
	if err == nil {
		compiled.Chunks, err = sls.Compile(ctx, compiled.Renderer, compiled.SLS)
	}
	return compiled, err
}

// Host returns what answers the host calls of the node with the given grains and pillar. The matrix's profiles
// are the fleet for each mine.get that has no recorded answer.
func (c Compiler) Host(grains, pillar *value.Dict) render.Host {
	recorded := preview.WithPython(c.Calls, c.Tree.States, c.Cache)
	if len(c.Matrix.Roles)+len(c.Matrix.Providers) == 0 {
		return recorded
	}
	return mine.Caller{Grains: grains, Pillar: pillar, Source: c.askProfiles}.Behind(recorded)
}

func (c Compiler) askProfiles(ctx context.Context, query mine.Query) (*value.Dict, error) {
	type grainsKey Profile
	var fleet []*value.Dict
	for _, profile := range Profiles(c.Matrix) {
		grains, err := render.Memo(c.Cache, grainsKey(profile), len(debianGrains), profile.AllGrains)
		if err != nil {
			return nil, err
		}
		fleet = append(fleet, grains)
	}
	return mine.InTree(c.Tree, c.Set, c.Cache, fleet)(ctx, query)
}
