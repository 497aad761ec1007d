package converge

import (
	"path/filepath"

	"kmaster/minion/store"
)

// folder returns the data folder as the runs under the job's root use it.
func (job Job) folder() (store.RootDir, error) { return store.Dir(job.DataDir).ForRoot(job.Root) }

// privateFolder returns the data folder as states see it.
func (job Job) privateFolder() string {
	if job.Root != "" {
		return string(store.DefaultDir)
	}
	resolved, _ := filepath.EvalSymlinks(job.DataDir) // the run lock is in it
	return resolved
}
