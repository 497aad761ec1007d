package lint

import (
	"context"
	"slices"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
)

// checkOverrides finds the entries that go by a node's own grain, and lay another value over a secret of an earlier one.
// The master releases that secret by the earlier target alone.
func (r *run) checkOverrides(ctx context.Context, entries []top.Entry) {
	earlier := value.NewDict()
	for _, entry := range entries {
		own := value.NewDict()
		for _, listed := range entry.Names {
			r.addPillar(ctx, own, listed.SLS, map[string]bool{})
		}
		grains := entry.Target.Grains()
		at := slices.IndexFunc(grains, func(grain string) bool { return !slices.Contains(fixedGrains, grain) })
		if at < 0 {
			value.Merge(earlier, own, false)
		} else if key := overriddenSecret(earlier, own); key != "" {
			f := untrustedGrain.at(entry.Pos, "this overrides the secret %s, which does not protect it: a node that drops its grain %s gets the secret", key, grains[at])
			f.Fix = "Give the secret only to its own nodes, by role:, provider: or ID."
			r.report(f)
		}
	}
}

// addPillar merges the files of a name, after those that they include. Their errors have been reported.
func (r *run) addPillar(ctx context.Context, into *value.Dict, pattern string, seen map[string]bool) {
	names, _ := r.renderer.MatchSLS(pattern)
	for _, name := range names {
		file, err := r.renderer.FindSLS(name)
		if err != nil || seen[name] {
			continue
		}
		seen[name] = true
		source, err := r.renderer.SLS(ctx, name, file, nil)
		if err != nil {
			continue
		}
		root, _ := source.Parse(codec.ParseOptions{Secrets: true})
		if data, ok := root.Value.(*value.Dict); ok {
			included, _ := value.AsSequence(data.Get("include"))
			for _, other := range included {
				r.addPillar(ctx, into, value.Str(other), seen)
			}
			value.Merge(into, value.DeepCopy(data).(*value.Dict), false)
		}
	}
}

// overriddenSecret returns the key of a secret in below that above replaces, or "".
func overriddenSecret(below, above *value.Dict) string {
	for key, over := range above.All() {
		under := below.Get(key)
		inner, wasDict := under.(*value.Dict)
		if outer, isDict := over.(*value.Dict); wasDict && isDict {
			if rest := overriddenSecret(inner, outer); rest != "" {
				return value.Str(key) + ":" + rest
			}
		} else if !value.Equal(under, over) && (len(value.SecretTexts(under)) > 0 || secret.Holds(value.Str(under))) {
			return value.Str(key)
		}
	}
	return ""
}
