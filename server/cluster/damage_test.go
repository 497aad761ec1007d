package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
	"kmaster/test/must"
)

var quiet = slog.New(slog.DiscardHandler)

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	twin := filepath.Join(t.TempDir(), "raft")
	must.Succeed(t, os.CopyFS(twin, os.DirFS(dir)))
	return twin
}

// crashedMaster returns a folder as a kill leaves it, with the given number of snapshots, and the state that it holds.
// With compact, the log has only what came after the last snapshot.
func crashedMaster(t *testing.T, snapshots int, compact bool) (dir string, state []byte) {
	t.Helper()
	live := t.TempDir()
	s := open(t, live)
	defer s.Close()
	must.Succeed(t, s.Commit(&storepb.Command{Change: &storepb.Command_SetAuthority{SetAuthority: &storepb.Authority{Certificate: []byte("ca")}}}),
		s.ChangeMaster(&storepb.ChangeMaster{Id: s.ID, Address: "127.0.0.1:1", Status: fsm.CaughtUp}))
	if timing := s.raft.ReloadableConfig(); compact {
		timing.TrailingLogs = 0
		must.Succeed(t, s.raft.ReloadConfig(timing))
	}
	for round := range snapshots + 1 {
		if round > 0 {
			must.Succeed(t, s.raft.Snapshot().Error())
		}
		for i := range 12 {
			must.Succeed(t, s.Commit(createRevision(fmt.Sprint(round, "-", i, strings.Repeat("x", i*i*i*7)))))
		}
	}
	return copyOf(t, live), encode(t, s.Snapshot())
}

func snapshotFiles(t *testing.T, dir, name string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, snapshotsFolder, "*", name))
	must.Succeed(t, err)
	return paths
}

// spoil damages one of a master's files, and says how.
func spoil(t *testing.T, r *rand.Rand, dir string) string {
	path := filepath.Join(dir, logFile)
	if others := snapshotFiles(t, dir, "*"); len(others) > 0 && r.IntN(3) == 0 {
		path = others[r.IntN(len(others))]
	}
	data, err := os.ReadFile(path)
	must.Succeed(t, err)
	at := r.IntN(len(bytes.TrimRight(data, "\x00")))
	page := data[at&^4095 : min(at&^4095+4096, len(data))]
	how := []string{"cut", "emptied", "removed", "zeroed page", "zeroed sector", "random page", "flipped bit", "flipped bit", "flipped bit near a page's start", "flipped bit near a page's start"}[r.IntN(10)]
	switch how {
	case "cut":
		data = data[:at]
	case "emptied":
		data = nil
	case "zeroed page":
		clear(page)
	case "zeroed sector":
		clear(data[at&^511 : min(at&^511+512, len(data))])
	case "random page":
		for i := range page {
			page[i] = byte(r.Uint32())
		}
	case "flipped bit":
		data[at] ^= 1 << r.IntN(8)
	case "flipped bit near a page's start":
		page[r.IntN(min(len(page), 96))] ^= 1 << r.IntN(8)
	}
	must.Succeed(t, os.WriteFile(path, data, 0o600))
	if how == "removed" {
		must.Succeed(t, os.Remove(path))
	}
	return fmt.Sprintf("%s: %s at %d", path, how, at)
}

func TestADamagedMasterStartsWholeOrSaysWhy(t *testing.T) {
	refused, whole := 0, 0
	for seed, shape := range []struct {
		snapshots int
		compact   bool
	}{{0, false}, {1, true}, {2, false}, {2, true}} {
		original, want := crashedMaster(t, shape.snapshots, shape.compact)
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		for round := range 40 {
			dir := copyOf(t, original)
			how := spoil(t, r, dir)
			err := RequireLog(dir)
			if err == nil && round%3 == 0 {
				_, err = Recover(dir, quiet)
			}
			var s *Store
			if err == nil {
				s, err = Open(t.Context(), dir, quiet)
			}
			if err != nil {
				if damage, ok := errors.AsType[*DamageError](err); !ok || !strings.HasPrefix(damage.Path, dir) {
					t.Errorf("%s gave %v", how, err)
				}
				refused++
				continue
			}
			before := fsm.New()
			must.Succeed(t, before.Restore(bytes.NewReader(want)))
			before.SetRoster(s.State.Roster()) // which Recover renews
			whole++
			if !bytes.Equal(encode(t, s.Snapshot()), encode(t, before.Snapshot())) {
				t.Errorf("%s, and the master started with another state", how)
			}
			must.Succeed(t, s.Commit(createRevision("later")), s.stop())
		}
	}
	if refused == 0 || whole == 0 {
		t.Errorf("%d starts were refused, and %d were whole", refused, whole)
	}
}

func wantDamage(t *testing.T, dir string, texts ...string) {
	t.Helper()
	_, opened := Open(t.Context(), dir, quiet)
	_, recovered := Recover(dir, quiet)
	for _, err := range []error{opened, recovered} {
		if slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(fmt.Sprint(err), text) }) {
			t.Errorf("got %v, want %q", err, texts)
		}
	}
}

func TestALostFileIsNamed(t *testing.T) {
	original, _ := crashedMaster(t, 2, true)
	dir := copyOf(t, original)
	must.Succeed(t, os.Remove(filepath.Join(dir, logFile)))
	wantDamage(t, dir, "raft.db is damaged: the file is missing", "--from-snapshot")
	if _, err := PrepareJoin(dir); !strings.Contains(fmt.Sprint(err), "the file is missing") {
		t.Errorf("a join gave %v", err)
	}

	dir = copyOf(t, original)
	newest := snapshotFiles(t, dir, snapshotMeta)[1]
	must.Succeed(t, os.Truncate(newest, 0))
	wantDamage(t, dir, filepath.Dir(newest)+" is damaged: its meta.json")
	must.Succeed(t, os.RemoveAll(filepath.Dir(newest)))
	wantDamage(t, dir, "is neither in raft.db nor in a snapshot")

	restored := t.TempDir()
	must.Succeed(t, Restore(restored, fsm.New()), os.RemoveAll(filepath.Join(restored, snapshotsFolder)))
	wantDamage(t, restored, "there is no snapshot", "kmaster restore")
}

func TestTheLogMakesUpForADamagedSnapshot(t *testing.T) {
	dir, want := crashedMaster(t, 2, false)
	for _, path := range snapshotFiles(t, dir, snapshotState) {
		must.Succeed(t, os.Truncate(path, 9))
	}
	s := open(t, dir)
	defer s.Close()
	if !bytes.Equal(encode(t, s.Snapshot()), want) || len(snapshotFiles(t, dir, snapshotState)) > 0 {
		t.Error("the state differs, or a damaged snapshot is still there")
	}
}

func TestSalvageGoesBackToTheLastWholeSnapshot(t *testing.T) {
	dir, _ := crashedMaster(t, 2, true)
	if _, err := Salvage(dir, quiet); !strings.Contains(fmt.Sprint(err), "is not damaged") {
		t.Fatalf("a whole folder gave %v", err)
	}
	must.Succeed(t, os.Truncate(snapshotFiles(t, dir, snapshotState)[1], 9))
	done, err := Salvage(dir, quiet)
	must.Succeed(t, err)
	s := open(t, dir)
	defer s.Close()
	if len(s.Revisions()) != 12 || len(snapshotFiles(t, done.Damaged, snapshotState)) != 2 {
		t.Errorf("%d revisions are back, or the damaged files are gone", len(s.Revisions()))
	}
}

func TestAnEntryWithoutAChecksumIsRead(t *testing.T) {
	log, entry := raft.NewInmemStore(), &raft.Log{Index: 1, Term: 1, Data: []byte("a")}
	summed := withChecksums([]*raft.Log{{Index: 2, Term: 1, Data: []byte("a")}})[0]
	must.Succeed(t, log.StoreLogs([]*raft.Log{entry, summed}), readEntry(log, 1, &raft.Log{}), readEntry(log, 2, &raft.Log{}))
	summed.Data[0] = 'b'
	if readEntry(log, 2, &raft.Log{}) == nil {
		t.Error("an entry that has changed was read")
	}
}
