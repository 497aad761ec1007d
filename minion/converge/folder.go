package converge

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"

	"kmaster/internal/base/durable"
)

// This file says where a job keeps what in its data folder.

// lock waits until no other run or undo works in the data folder.
func (job Job) lock(ctx context.Context) (io.Closer, error) {
	return durable.Lock(ctx, filepath.Join(job.DataDir, "run.lock"))
}

// beside returns the absolute path of the journal, the ledger or the undo records. Each staging root has its own:
// a staged run would clear the live system's debts unpaid.
func (job Job) beside(name string) (string, error) {
	if job.Root != "" {
		root, err := filepath.Abs(job.Root)
		if err != nil {
			return "", err
		}
		name = fmt.Sprintf("%s-%.8x", name, sha256.Sum256([]byte(root)))
	}
	return filepath.Abs(filepath.Join(job.DataDir, name))
}

// privateFolder returns the data folder as states see it, or "" if it is outside their staging root.
func (job Job) privateFolder() string {
	if job.Root != "" {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(job.DataDir) // the run lock is in it
	return resolved
}
