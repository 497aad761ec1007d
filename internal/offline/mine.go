package offline

import (
	"context"

	"kmaster/internal/mine"
	"kmaster/internal/render"
	"kmaster/internal/top"
	"kmaster/internal/value"
)

// Host returns what answers the host calls of the node with the given grains and pillar. The matrix's profiles
// are the fleet for each mine.get that has no recorded answer.
func (c Compiler) Host(grains, pillar *value.Dict) render.Host {
	if len(c.Fleet.Roles)+len(c.Fleet.Providers) == 0 {
		return c.Calls
	}
	return mine.Caller{ID: value.Str(grains.Get("id")), Pillar: pillar, Source: c.askProfiles}.Behind(c.Calls)
}

func (c Compiler) askProfiles(ctx context.Context, query mine.Query) (*value.Dict, error) {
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
	if err != nil {
		return nil, err
	}
	return mine.Among(settings.Groups, fleet...)(ctx, query)
}
