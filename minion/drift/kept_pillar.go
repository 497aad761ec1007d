package drift

import (
	"kmaster/internal/api/wire"
	"kmaster/minion/converge"
)

// HasKeptPillar reports whether the daemon keeps a desired state with a pillar for a job's data folder and root.
func HasKeptPillar(job converge.Job) bool {
	root, err := absolute(job.Root)
	if err != nil {
		return false
	}
	kept, err := shelf{dir: job.DataDir, root: root}.load()
	if err != nil || kept.State == nil {
		return false
	}
	pillar, err := wire.DecodeDict(kept.State.Pillar)
	return err == nil && pillar.Len() > 0
}
