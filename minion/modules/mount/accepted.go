package mount

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

// accepted is a file that remembers how the kernel listed the options of a new mount, for those that no table explains:
// a helper's own, a default, or a size that a server has lowered. A new mount has taken all its options, so the same listing
// later means the same options. The file is a cache of digests; without it, such an option causes a remount.
// It does the same for a share that a helper mounts under another name.
type accepted string

func acceptedAt(env *state.Env, point string) accepted {
	return accepted(env.DataDir.Path(store.Mounts, fmt.Sprintf("%x", sha256.Sum256([]byte(point)))))
}

// digest stands for an option together with what the listing says on its subject.
func (l listing) digest(option string) string {
	related := slices.DeleteFunc(slices.Clone(l.listed), func(listed string) bool { return !contradict(option, listed) })
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", l.source, l.fsType, option, related)))
}

func nameDigest(now *active, want entry) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q as %q %q", want[device], want[fsType], now.source, now.fsType)))
}

func (a accepted) has(digest string) bool {
	known, _ := os.ReadFile(string(a)) // most mounts have no such file
	return strings.Contains(string(known), digest)
}

// record notes the listing of a mount that has just been made.
func (a accepted) record(ctx context.Context, view host.View, now *active, want entry) error {
	var digests []string
	l := now.listing(ctx, view)
	for _, option := range l.lacking(ctx, view, want, hints{}) {
		// A second mount of a disk, like a bind mount, keeps the options of the first. A disk that cannot be written is mounted read-only.
		if !isGeneric(option) && !now.sharesDisk && !want.isBind() {
			digests = append(digests, l.digest(option))
		}
	}
	// A disk's name says nothing: another may have it after a boot.
	if now.source != want[device] && !want.isBind() && strings.HasPrefix(now.number, "0:") && !strings.HasPrefix(now.source, "/dev/") {
		digests = append(digests, nameDigest(now, want))
	}
	if len(digests) == 0 {
		return os.RemoveAll(string(a))
	}
	if err := os.MkdirAll(filepath.Dir(string(a)), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(string(a), []byte(strings.Join(digests, "\n")+"\n"), 0o600)
}

// unexplained returns the keys of the wanted options that a mount lacks. Their values may be credentials.
func (a accepted) unexplained(ctx context.Context, view host.View, now *active, want entry, h hints) []string {
	var keys []string
	l := now.listing(ctx, view)
	for _, option := range l.lacking(ctx, view, want, h) {
		if !a.has(l.digest(option)) {
			keys = append(keys, keyOf(option))
		}
	}
	return keys
}
