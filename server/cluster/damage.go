package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"kmaster/server/fsm"

	"github.com/hashicorp/raft"
)

// DamageError says that Raft's folder no longer holds the whole state, and what to do.
type DamageError struct {
	Path, Cause string
	Salvageable bool // a snapshot is whole
}

func (e *DamageError) Error() string {
	lone := "restore a backup with `kmaster restore`"
	if e.Salvageable {
		lone += ", or go back to the last whole snapshot with `kmaster masters recover --from-snapshot`"
	}
	return fmt.Sprintf("%s is damaged: %s. If another master is whole, remove this one with `kmaster masters remove`, "+
		"and let it join again with an empty data folder. Otherwise %s", e.Path, e.Cause, lone)
}

func damaged(path, format string, args ...any) error {
	return &DamageError{Path: path, Cause: fmt.Sprintf(format, args...)}
}

// RequireLog refuses a folder without a log, for a caller that knows that a master has run there.
func RequireLog(dir string) error {
	path := filepath.Join(dir, logFile)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return withRemedy(dir, damaged(path, "the file is missing, though a master has run in this folder"))
}

// isUnused reports whether Raft has yet to make its log in dir.
func isUnused(dir string) (bool, error) {
	if _, err := os.Stat(filepath.Join(dir, logFile)); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if snapshots, err := listSnapshots(dir); err != nil || len(snapshots) == 0 {
		return err == nil, err
	}
	return false, RequireLog(dir)
}

func withRemedy(dir string, err error) error {
	if damage, ok := errors.AsType[*DamageError](err); ok {
		snapshots, _ := listSnapshots(dir) // without them there is less to offer
		damage.Salvageable = newestWhole(snapshots) != nil
	}
	return err
}

// checkStored refuses a folder that is damaged, or of a newer kmaster, and then leaves it as it is. Raft would panic, hold
// an election first, or go on with what is left. A damaged snapshot that the rest makes up for is deleted.
func checkStored(dir string, log *slog.Logger) error {
	snapshots, err := listSnapshots(dir)
	if err != nil {
		return err
	}
	base := newestWhole(snapshots)
	if base != nil && base.version > fsm.Version {
		return fmt.Errorf("the snapshot %s: %w", base.path, fsm.CheckVersion(base.version))
	}
	stored, err := readStoredLog(filepath.Join(dir, logFile), base.lastIndex())
	if err == nil {
		err = stored.completes(base, snapshots)
	}
	if err != nil {
		return withRemedy(dir, err)
	}
	for _, s := range snapshots {
		if s.damage != nil {
			log.Warn("deleting a damaged snapshot; nothing is lost, since the log and the other snapshots have it all", "path", s.path, "cause", s.damage)
			err = errors.Join(err, os.RemoveAll(s.path))
		}
	}
	return err
}

// completes checks that the log has all that came after base, which may be nil.
func (l *storedLog) completes(base *storedSnapshot, snapshots []*storedSnapshot) error {
	covered := base.lastIndex()
	gap := l.firstGap(covered)
	if len(snapshots) > 0 && snapshots[0] != base {
		if lost := snapshots[0]; gap != 0 || lost.index > covered && l.terms[lost.index] != lost.term {
			return damaged(lost.path, "%v, and the log no longer has all that it held", lost.damage)
		}
	}
	switch {
	case gap != 0:
		return damaged(filepath.Dir(l.path), "entry %d is neither in %s nor in a snapshot", gap, logFile)
	case base == nil && l.last == 0 && l.membership.Proof == "" && len(fsm.CurrentMembers(l.membership.Roster)) < 2:
		return damaged(filepath.Dir(l.path), "%s has no entries, and there is no snapshot", logFile)
	case l.term < l.terms[l.last] || base != nil && l.term < base.term:
		return damaged(l.path, "its term is behind its entries")
	}
	voters := l.voters
	if base != nil && l.votersIndex <= covered {
		voters = base.voters
	}
	isSelf := func(server raft.Server) bool { return string(server.ID) == l.id }
	if len(voters.Servers) > 0 && !slices.ContainsFunc(voters.Servers, isSelf) && fsm.FindMember(l.membership.Roster, l.id) == nil {
		return damaged(l.path, "it gives this master an ID that the cluster does not know")
	}
	return nil
}

// checkVoters catches most changes to a list of masters that has no checksum, since each one's address repeats its ID.
func checkVoters(voters raft.Configuration) (err error) {
	if !slices.ContainsFunc(voters.Servers, func(server raft.Server) bool { return server.Suffrage == raft.Voter }) {
		err = errors.New("its list of masters has no voter")
	}
	for _, server := range voters.Servers {
		if server.ID == "" || string(server.ID) != string(server.Address) {
			err = cmp.Or(err, errors.New("its list of masters is overwritten"))
		}
	}
	return err
}
