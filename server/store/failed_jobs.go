package store

import (
	"fmt"

	storepb "kmaster/proto/kmaster/store/v1"
)

// AutomaticJobWarnings says if a node holds up the master's own jobs.
func AutomaticJobWarnings(node *storepb.Node) []string {
	failed := node.GetFailedJob()
	if failed == nil {
		return nil
	}
	return []string{fmt.Sprintf("the job %s of %s failed on %s, so other nodes get no such job: see `kmaster jobs show %[1]s`, and then apply the top file to %[3]s or remove it",
		failed.Job, failed.User, node.Id)}
}
