package host

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"kmaster/minion/system/process"
)

const (
	labelLimit   = 2 * time.Minute
	labelsAtOnce = 256 // paths in one command line
)

// unlabelled lists the paths that a queue creates, if the node may run SELinux. The kernel gives those the label of
// their folder, where the policy may want another. No step of the queue may have been carried out.
func (h *Host) unlabelled(queue []queued) map[string]bool {
	if h.staged {
		return nil // the policy is this machine's, and the paths are not
	}
	if _, err := exec.LookPath("selinuxenabled"); err != nil {
		return nil
	}
	created := map[string]bool{}
	for _, item := range queue {
		switch step := item.Step.(type) {
		case WriteFile:
			created[step.Path] = created[step.Path] || !item.inherits || !h.disk.targetInfoOf(step.Path).exists
		case MakeDir, MakeLink, MakeNode:
			created[PathsOf(step)[0]] = true
		case SetExtended:
			delete(created, step.Path) // an undo brings back the old label
		}
	}
	return created
}

// label gives the policy's label to what the steps have created.
func label(done []queued, created map[string]bool) *StepError {
	var paths []string
	for _, item := range done {
		for _, at := range PathsOf(item.Step) {
			if created[at] {
				paths, created[at] = append(paths, at), false
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	ctx, stop := context.WithTimeout(context.Background(), labelLimit)
	defer stop()
	if result, err := process.Run(ctx, process.Command{Argv: []string{"selinuxenabled"}}); err == nil && result.Err("selinuxenabled") != nil {
		return nil //nolint:nilerr // that is how it says no
	}
	for some := range slices.Chunk(paths, labelsAtOnce) {
		result, err := process.Run(ctx, process.Command{Argv: append([]string{"restorecon", "-i"}, some...)})
		if err == nil {
			err = result.Err("restorecon")
		}
		if err != nil {
			err = fmt.Errorf("cannot give the new files their SELinux label; mend this, and run restorecon on them: %w", err)
			return &StepError{State: done[len(done)-1].state, Partial: true, Err: err}
		}
	}
	return nil
}
