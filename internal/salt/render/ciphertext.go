package render

import (
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// NewForPillar returns a renderer of pillar files. Their templates see an encrypted value as its stamped ciphertext.
func NewForPillar(files tree.Files, grains *value.Dict, cache *Cache) *Renderer {
	r := New(files, Node{Grains: grains}, cache)
	r.files, r.ofPillar = tree.Mapped(files, secret.Stamped), true
	r.env.OfPillar = true
	return r
}

type filterHook = func(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error)

func (r *Renderer) filterHook() filterHook {
	switch {
	case r.filter != nil:
		return r.filter
	case r.ofPillar:
		return func(name string, v value.Value, apply func(value.Value) value.Value) (value.Value, error) {
			result := apply(v)
			return result, refuseUseOfCiphertext("the filter "+name, result, v)
		}
	case len(r.standIns) > 0:
		return r.filterStandIn
	}
	return nil
}

// refuseUseOfCiphertext refuses a result that was computed from a ciphertext, such as its hash, as if that were the value.
func refuseUseOfCiphertext(what string, result value.Value, inputs ...value.Value) error {
	holds := func(v value.Value) bool {
		text, _ := value.AsString(v)
		return secret.Holds(text)
	}
	_, isNumber := result.(int)
	if _, isText := value.AsString(result); !isNumber && !isText || holds(result) {
		return nil
	}
	for _, input := range inputs {
		if holds(input) {
			return diag.Errorf(diag.BadSecret, "", "%s would work on the ciphertext, as values are decrypted only after the pillar's templates have run; "+
				"use it in a state, or encrypt its result", what)
		}
	}
	return nil
}
