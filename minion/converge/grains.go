package converge

import (
	"slices"

	"kmaster/internal/salt/value"
	"kmaster/minion/system/grains"
)

func (job Job) grainFiles() grains.Files {
	return grains.Files{Overrides: job.GrainsFile, DataDir: job.DataDir, Root: job.Root}
}

func (job Job) baseGrains() (*value.Dict, error) {
	return job.grainFiles().Base(value.Str(job.Grains.Get("id")))
}

// WatchGrains returns a function that gives the job's grains with what the run has written since, or nil if that is nothing.
func (job Job) WatchGrains() func() *value.Dict {
	before, _ := job.grainFiles().Written() // a state that needs the file reports its fault
	return func() *value.Dict {
		after, err := job.grainFiles().Written()
		if err != nil || before == nil || value.Equal(before, after) {
			return nil
		}
		grains := job.Grains.Copy()
		carryOver(grains, before, after)
		return grains
	}
}

// carryOver makes in some grains the changes that lead from before to after.
func carryOver(grains, before, after *value.Dict) {
	for _, key := range slices.Concat(before.Keys(), after.Keys()) {
		if v, kept := after.Lookup(key); !kept {
			grains.Delete(key)
		} else if !before.Has(key) || !value.Equal(before.Get(key), v) {
			grains.Set(key, value.DeepCopy(v))
		}
	}
}
