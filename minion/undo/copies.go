package undo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"kmaster/internal/base/durable"
)

// keptCopy is what a path held before the undo overwrote it.
type keptCopy struct {
	Shown string `json:"shown"`
	Copy  string `json:"copy"`
}

// keepCopies saves each file and link that is about to go, unless all that it holds is the job's. It looks at them
// again, since stopping the job's services takes time, and a service may write as it stops.
// A path whose copy cannot be made is left as it is.
func (u *undoer) keepCopies() {
	known := map[string]bool{}
	for _, kept := range u.progress.Copies {
		known[kept.Copy] = true
	}
	before := len(u.progress.Copies)
	for _, r := range u.paths {
		if r.err != nil || !r.original.Whole {
			continue
		}
		now, err := snapshotAgain(r.original)
		r.err = err
		if err != nil {
			continue
		}
		r.found = now
		if now.contentID() == "" || now.sameContent(r.original) || u.own[now.contentID()] && !u.writtenOutside[now.Path] {
			continue
		}
		at := filepath.Join(u.Copies, copyName(r.original.Shown, now))
		if err := now.saveAs(at); err != nil {
			r.err = fmt.Errorf("it holds what the job did not write, and no copy of that can be kept: %w", err)
		} else if !known[at] {
			u.progress.Copies = append(u.progress.Copies, keptCopy{r.original.Shown, at})
		}
	}
	if len(u.progress.Copies) > before {
		u.fail(u.progress.write(u.Dir)) // an undo that is resumed finds these paths restored, and must still name the copies
	}
}

var unusual = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// copyName is the same whenever the path holds the same, and has no secret that the path may have.
func copyName(shown string, found *snapshot) string {
	const longest = 100
	base := unusual.ReplaceAllString(path.Base(shown), "_")
	unique := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d", found.Path, found.contentID(), found.Modified))
	return fmt.Sprintf("%.4x-%s", unique, base[:min(len(base), longest)])
}

// saveAs copies a file or a link, for root only.
func (i *snapshot) saveAs(at string) error {
	if err := durable.MkdirAll(filepath.Dir(at), 0o700); err != nil {
		return err
	}
	if i.isFile() {
		return durable.Write(at, 0o600, i.copyTo)
	}
	if err := os.Symlink(string(i.Target), at); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return durable.SyncDir(filepath.Dir(at))
}
