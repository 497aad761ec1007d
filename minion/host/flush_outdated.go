package host

import "fmt"

// targetInfo is what was on disk at a path when a write to it was accepted. The write waits for the next flush, and an edit
// of a shared file, such as authorized_keys, must not drop what another program has put there by then.
type targetInfo struct {
	info   Info
	exists bool
}

func (d *disk) targetInfoOf(path string) targetInfo {
	info, err := d.lstat(path)
	return targetInfo{info, err == nil}
}

// equal leaves out the time of the inode's last change, which a new hard link moves too.
func (b targetInfo) equal(other targetInfo) bool {
	return b.exists == other.exists && b.info.Size == other.info.Size && b.info.Modified.Equal(other.info.Modified) &&
		b.info.Mode == other.info.Mode && b.info.Owner == other.info.Owner
}

// firstOutdated finds the first write whose target is no longer as it was. No step of the queue may have been carried out.
func (d *disk) firstOutdated(queue []queued) *StepError {
	for _, item := range queue {
		if write, ok := item.Step.(WriteFile); ok && item.target != nil && !item.target.equal(d.targetInfoOf(write.Path)) {
			return &StepError{State: item.state, Outdated: true, Err: fmt.Errorf("another program changed %s during the run", write.Path)}
		}
	}
	return nil
}
