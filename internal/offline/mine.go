package offline

import (
	"context"

	"kmaster/internal/jinja"
	"kmaster/internal/mine"
	"kmaster/internal/render"
	"kmaster/internal/top"
	"kmaster/internal/value"
)

// fleetHost is Calls, with the matrix's profiles as the fleet for each mine.get that has no recorded answer.
type fleetHost struct {
	Calls
	compiler Compiler
	caller   mine.Caller
}

// Host returns what answers the host calls of the node with the given grains and pillar.
func (c Compiler) Host(grains, pillar *value.Dict) render.Host {
	if len(c.Fleet.Roles)+len(c.Fleet.Providers) == 0 {
		return c.Calls
	}
	return fleetHost{c.Calls, c, mine.Caller{ID: value.Str(grains.Get("id")), Pillar: pillar}}
}

func (h fleetHost) Call(ctx context.Context, call render.Call) (value.Value, error) {
	answer, err := h.Calls.Call(ctx, call)
	if err == nil || call.Function != "mine.get" {
		return answer, err
	}
	if h.caller.Source, err = h.compiler.profileMine(); err != nil {
		return nil, err
	}
	return h.caller.Get(ctx, jinja.Args{Positional: call.Args, Keywords: call.Kwargs})
}

func (c Compiler) profileMine() (mine.Source, error) {
	type grainsKey Profile
	var fleet []*value.Dict
	for _, profile := range Profiles(c.Fleet) {
		grains, err := render.Memo(c.Cache, grainsKey(profile), len(debianGrains), profile.AllGrains)
		if err != nil {
			return nil, err
		}
		fleet = append(fleet, grains)
	}
	settings, err := top.ReadSettings(c.Tree, c.Cache)
	return mine.Among(settings.Groups, fleet...), err
}
