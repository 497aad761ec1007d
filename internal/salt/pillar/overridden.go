package pillar

import "kmaster/internal/salt/value"

// Overridden returns a copy of a pillar with a mapping merged over it, as for Salt's pillar=. As with --set, what
// replaces a secret is a secret.
func Overridden(pillar, overrides *value.Dict) (_ *value.Dict, err error) {
	defer value.CatchLimit(&err)
	merged, own := value.DeepCopy(pillar).(*value.Dict), value.DeepCopy(overrides).(*value.Dict)
	keepSecret(merged, own)
	value.Merge(merged, own, false)
	return merged, nil
}

func keepSecret(pillar, overrides *value.Dict) {
	for key, v := range overrides.Copy().All() {
		present := pillar.Get(key)
		inner, wasMapping := present.(*value.Dict)
		if mapping, isMapping := v.(*value.Dict); isMapping && wasMapping {
			keepSecret(inner, mapping)
		} else if isSecret(present) && !isSecret(v) && v != nil && value.Hashable(v) {
			overrides.Set(key, value.NewSecret(value.Str(v)))
		}
	}
}
