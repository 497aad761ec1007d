package preview

import (
	"maps"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// Policies is the certificate policies, CAs and shared keys that a tree's top.sls.yaml has. The states that name one
// skip themselves where there is no master to ask, so a preview does not find a wrong name by itself.
type Policies []namesOfRole

type namesOfRole struct {
	role  state.Role
	what  string
	known []string
}

// ReadPolicies returns none if the file is missing or faulty. The states may be part of a larger tree, and the file's
// own errors are reported elsewhere.
func ReadPolicies(t *tree.Tree, cache *render.Cache) Policies {
	settings, err := top.ReadSettings(t, cache)
	if t.TopYAML == nil || err != nil {
		return nil
	}
	var cas []string
	for _, policy := range settings.Certificates {
		cas = append(cas, policy.CA)
	}
	slices.Sort(cas)
	return Policies{
		{state.PolicyName, "policy", slices.Sorted(maps.Keys(settings.Certificates))},
		{state.CAName, "policy with the CA", cas},
		{state.KeyName, "shared key", slices.Sorted(maps.Keys(settings.SharedKeys))},
	}
}

// Check gives a fault to each sound state of a node that names something which the file lacks.
func (p Policies) Check(renderer *render.Renderer, node Node) {
	for i, s := range node.States {
		for _, names := range p {
			argument, given := s.Argument(names.role)
			if name := value.Str(given); given != nil && len(s.Faults) == 0 && !slices.Contains(names.known, name) {
				node.States[i].Faults = diag.List{diag.At(s.Chunk.PosOf(argument), "%s: top.sls.yaml has no %s %.80q%s",
					argument, names.what, renderer.Mask(name), suggest.DidYouMean(name, names.known)).Of(diag.BadArgument, "")}
			}
		}
	}
}
