package etcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"time"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// The suffixes of a data folder while a snapshot is being unpacked, and once that is done.
const (
	unpacking = ".unpacking"
	prepared  = ".restored"
)

type restorePrepared struct {
	Name             string `arg:"name" doc:"The snapshot's path."`
	Member           string `arg:"member,required" doc:"This node's ID."`
	PeerURL          string `arg:"peer_url,required" doc:"This node's peer URL."`
	EncryptionConfig string `arg:"encryption_config" doc:"The API server's EncryptionConfiguration. If that file exists, a snapshot that names only other keys is refused."`
	dataFolders
}

func (r *restorePrepared) Plan(_ context.Context, env *state.Env) (plan state.Plan, err error) {
	if r.Name, err = files.Absolute("name", r.Name); err != nil {
		return plan, err
	}
	if err := r.checkFolders(); err != nil {
		return plan, err
	}
	if env.Host.Staged() {
		return plan, host.ErrStaged
	}
	size, err := checkSum(r.Name)
	if errors.Is(err, fs.ErrNotExist) { // not wrapped: no package brings a snapshot
		return plan, fmt.Errorf("%s has no file %s; copy it there, or name the node that has it", r.Member, r.Name)
	} else if err != nil {
		return plan, err
	}
	if err := checkKeys(r.Name, r.EncryptionConfig); err != nil {
		return plan, err
	}
	env.Host.Act(host.Action{Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		return outcomeOf(r.unpack(ctx, live, size))
	}})
	return state.Plan{Comment: "Unpack " + r.Name + ", whose checksum is right", Changes: report.Changes{"unpacked": r.Name}}, nil
}

// revisionBump returns what puts a restored cluster ahead of every revision that a client may have seen. It goes by the
// clock, at 10,000 writes a second, so that this holds for a second restore of the same snapshot too.
func revisionBump(revision int64, now time.Time) int64 {
	if bump := now.UnixMilli()*10 - revision; bump > 0 {
		return bump
	}
	return 1_000_000_000
}

func (r *restorePrepared) unpack(ctx context.Context, live *host.Live, size int64) error {
	folders := r.folders()
	for _, folder := range folders {
		if err := errors.Join(os.RemoveAll(folder+prepared), os.RemoveAll(folder+unpacking)); err != nil {
			return err
		}
		defer os.RemoveAll(folder + unpacking)
	}
	if err := requireSpace(r.Dir, size); err != nil {
		return err
	}
	status, err := checkDatabase(ctx, live, r.Name)
	if err != nil {
		return err
	}
	member := folders[len(folders)-1]
	argv := []string{
		"etcdutl", "snapshot", "restore", r.Name, "--data-dir=" + member + unpacking,
		"--name=" + r.Member, "--initial-advertise-peer-urls=" + r.PeerURL, "--initial-cluster=" + r.Member + "=" + r.PeerURL,
		"--initial-cluster-token=" + rand.Text(), // gives the cluster a new ID, which keeps the old members out
		"--bump-revision=" + strconv.FormatInt(revisionBump(status.Revision, time.Now()), 10), "--mark-compacted",
	}
	unpacked := map[string]string{member: member + unpacking + "/member"}
	if r.WALDir != "" {
		argv, unpacked[r.WALDir] = append(argv, "--wal-dir="+r.WALDir+unpacking), r.WALDir+unpacking
	}
	if err := live.Must(ctx, etcdCommand(argv...)); err != nil {
		return err
	}
	for _, folder := range folders {
		if err := r.handOver(unpacked[folder]); err != nil {
			return err
		}
		if err := rename(unpacked[folder], folder+prepared); err != nil {
			return err
		}
	}
	return nil
}

// handOver gives all that is in a folder to the owner of Dir, and syncs it.
func (r *restorePrepared) handOver(folder string) error {
	var owner syscall.Stat_t
	if err := syscall.Stat(r.Dir, &owner); err != nil {
		return fmt.Errorf("%s: %w", r.Dir, err)
	}
	root, err := os.OpenRoot(folder) // that owner could put links here
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		return errors.Join(file.Chown(int(owner.Uid), int(owner.Gid)), file.Sync(), file.Close())
	})
}
