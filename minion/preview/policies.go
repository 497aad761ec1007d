package preview

import (
	"context"
	"maps"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// WithPolicies also faults each pki state that names a policy, a CA or a shared key which the tree's top.sls.yaml lacks.
// Those states skip themselves where there is no master to ask.
func (stage Func) WithPolicies(t *tree.Tree, cache *render.Cache) Func {
	settings, err := top.ReadSettings(t, cache)
	if t.TopYAML == nil || err != nil { // the states may be part of a larger tree, and the file's own errors are reported elsewhere
		return stage
	}
	var cas []string
	for _, policy := range settings.Certificates {
		cas = append(cas, policy.CA)
	}
	slices.Sort(cas)
	references := map[string]struct {
		argument, what string
		known          []string
	}{
		"pki.certificate": {"policy", "policy", slices.Sorted(maps.Keys(settings.Certificates))},
		"pki.ca":          {"ca", "policy with the CA", cas},
		"pki.shared_key":  {"key", "shared key", slices.Sorted(maps.Keys(settings.SharedKeys))},
	}
	return func(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) Node {
		node := stage(ctx, renderer, chunks)
		for i, s := range node.States {
			ref, isPKI := references[s.Chunk.FunctionName()]
			given := s.Chunk.Args.Get(ref.argument)
			if name := value.Str(given); isPKI && given != nil && len(s.Faults) == 0 && !slices.Contains(ref.known, name) {
				node.States[i].Faults = diag.List{diag.At(s.Chunk.PosOf(ref.argument),
					"%s: top.sls.yaml has no %s %.80q%s", ref.argument, ref.what, renderer.Mask(name), suggest.Hint(name, ref.known)).Of(diag.BadArgument, "")}
			}
		}
		return node
	}
}
