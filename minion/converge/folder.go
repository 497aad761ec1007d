package converge

import (
	"path/filepath"

	"kmaster/minion/store"
)

// folder returns the data folder as the runs under the job's root use it.
func (job Job) folder() (store.RootDir, error) { return store.Dir(job.DataDir).ForRoot(job.Root) }

// privateFolder returns the data folder as states see it, or "" if it is outside their staging root.
func (job Job) privateFolder() string {
	if job.Root != "" {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(job.DataDir) // the run lock is in it
	return resolved
}
