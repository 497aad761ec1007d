package host

import (
	"slices"
	"strings"

	"kmaster/minion/system/process"
)

// Environ returns the variables that the run's programs inherit, as KEY=value.
func (v View) Environ() []string {
	if v.host.environ == nil {
		return process.Environ()
	}
	return slices.Clone(v.host.environ)
}

// LookupEnv returns one of those variables.
func (v View) LookupEnv(name string) (string, bool) {
	for _, variable := range slices.Backward(v.Environ()) {
		if text, found := strings.CutPrefix(variable, name+"="); found {
			return text, true
		}
	}
	return "", false
}

// SetEnviron replaces those variables for the rest of the run. It is no step, as nothing of it outlasts the run.
func (d *Draft) SetEnviron(variables []string) {
	d.exitIfAbandoned()
	d.host.environ = append([]string{}, variables...)
	d.host.DropCaches()
}
