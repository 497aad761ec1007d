package source

import "kmaster/minion/state"

// Cached is Fetched for a caller that hands a download to others. It returns the path of the copy.
func (f Found) Cached(env *state.Env) (string, error) {
	_, err := f.Fetched(env)
	return f.cachePath(env), err
}
