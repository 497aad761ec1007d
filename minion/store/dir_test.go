package store

import (
	"context"
	"path/filepath"
	"testing"

	"kmaster/test/must"
)

func TestEachRootHasItsOwnJournalAndSharesTheRest(t *testing.T) {
	live, staged := must.Get(Dir("/data").ForRoot("")), must.Get(Dir("/data").ForRoot("/srv/stage/"))
	const hash = "-d0a2c0faefada45e" // of /srv/stage
	must.Equal(t, "the live journal", live.Path(Journal), "/data/journal")
	must.Equal(t, "a staged journal", staged.Path(Journal), "/data/journal"+hash)
	must.Equal(t, "a staged undo record", staged.Path(Undo, "job"), "/data/undo"+hash+"/job")
	must.Equal(t, "a staged ledger's copy", staged.Path(LedgerBefore), "/data/ledger"+hash+".before")
	must.Equal(t, "the run lock", staged.Path(RunLock), live.Path(RunLock))
}

func TestALockMakesTheFolderAndHasOneHolder(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "new"))
	held := must.Get(dir.Lock(t.Context(), RunLock))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := dir.Lock(ended, RunLock)
	must.FailWith(t, err, "locked by another process")
	must.Succeed(t, must.Get(dir.Lock(ended, RepairLock)).Close(), held.Close())
	must.Succeed(t, must.Get(dir.Lock(ended, RunLock)).Close())
}

func TestASecondDaemonIsRefused(t *testing.T) {
	dir := Dir(t.TempDir())
	first := must.Get(dir.Open())
	defer first.Close()
	must.Succeed(t, dir.Check())
	for _, e := range []Entry{Format, DaemonLock} {
		must.Equal(t, "files named "+e.Spec().Name, len(must.Get(filepath.Glob(dir.Path(e)))), 1)
	}
	_, err := dir.Open()
	must.FailWith(t, err, "in use by another kminion")
}
