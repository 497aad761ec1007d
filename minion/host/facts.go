package host

import "iter"

// Facts holds what is known about the host beyond its files, until the run ends.
// Each package uses keys of a type of its own, as with context values.
type Facts map[any]any

// Assume records a fact for later states.
func (f Facts) Assume(key, fact any) { f[key] = fact }

// HasUnknownEffects reports whether a dry run has left out an action with unknown effects of this kind.
func (v View) HasUnknownEffects(kind UnknownEffects) bool {
	v.exitIfAbandoned()
	return v.host.unknownEffects[kind]
}

// Fact returns what an earlier action assumed under key.
func Fact[T any](v View, key any) (T, bool) {
	v.exitIfAbandoned()
	fact, ok := v.host.facts[key].(T)
	return fact, ok
}

// AllFacts yields, in no order, the facts whose keys are of one type.
func AllFacts[K, T any](v View) iter.Seq2[K, T] {
	v.exitIfAbandoned()
	return func(yield func(K, T) bool) {
		for anyKey, anyFact := range v.host.facts {
			key, hasKey := anyKey.(K)
			if fact, ok := anyFact.(T); hasKey && ok && !yield(key, fact) {
				return
			}
		}
	}
}

// Accumulator returns the value under key that the plans of a run add to. It starts as the zero value.
func Accumulator[T any](v View, key any) *T {
	gathered, ok := Fact[*T](v, key)
	if !ok {
		gathered = new(T)
		v.host.facts.Assume(key, gathered)
	}
	return gathered
}
