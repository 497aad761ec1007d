package journal

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func read(t rapid.TB, path string) *Journal {
	j, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

// A crash is a journal that is read again without being closed, perhaps with a torn last line.
func TestWhatWasSyncedSurvivesACrash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	rapid.Check(t, func(t *rapid.T) {
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		check(os.RemoveAll(path))
		j, model := read(t, path), map[PendingReaction]bool{}
		names := rapid.SampledFrom([]string{"a", "b\nc"})
		for range rapid.IntRange(1, 10).Draw(t, "steps") {
			reaction := PendingReaction{Reactor{Module: "service", ID: names.Draw(t, "reactor")}, names.Draw(t, "cause")}
			switch rapid.IntRange(0, 4).Draw(t, "step") {
			case 0, 1:
				if j.AddPending(reaction) == model[reaction] {
					t.Fatalf("AddPending misjudged whether %v is new", reaction)
				}
				model[reaction] = true
			case 2:
				j.Withdraw(reaction)
				delete(model, reaction)
			case 3:
				check(j.ClearPending(reaction.Reactor))
				delete(model, PendingReaction{reaction.Reactor, "a"})
				delete(model, PendingReaction{reaction.Reactor, "b\nc"})
			case 4:
				check(j.Sync())
				if j.log != nil {
					check(j.log.Append([]byte(`{"paid":{"modu`)))
					check(j.log.Close())
				}
				j = read(t, path)
			}
		}
		check(j.Close())
		reactions := read(t, path).PendingReactions()
		if len(reactions) != len(model) || slices.ContainsFunc(reactions, func(d PendingReaction) bool { return !model[d] }) {
			t.Fatalf("pending %v, want %v", reactions, model)
		}
	})
}

func TestTheNextRunDeletesTemporaryFiles(t *testing.T) {
	dir := t.TempDir()
	path, stray := filepath.Join(dir, "journal"), filepath.Join(dir, ".stray")
	if err := read(t, path).NoteTemporary([]string{stray, filepath.Join(dir, ".renamed")}); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(stray, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := read(t, path).RemoveTemporaries(); err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || len(read(t, path).temporary) != 0 {
		t.Errorf("left: %v", entries)
	}
}
