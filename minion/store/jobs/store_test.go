package jobs

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/minion/store"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

const jobA, jobB, jobC, jobD = "00000000000a", "00000000000b", "00000000000c", "00000000000d"

var quiet = slog.New(slog.DiscardHandler)

func open(t *testing.T, dir store.Dir) *Store {
	t.Helper()
	s, err := Open(dir, quiet)
	must.Succeed(t, err)
	return s
}

func add(t *testing.T, s *Store, r *Record) *Record {
	t.Helper()
	must.Succeed(t, s.Add(r))
	return r
}

func expectRecord(t *testing.T, got, want *Record) {
	t.Helper()
	if got == nil || got.Job != want.Job || !proto.Equal(got.encode(), want.encode()) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestOpenAccountsForEveryJobThatBegan(t *testing.T) {
	const begun, ended, damaged, delivered = jobA, jobB, jobC, jobD
	dir := store.Dir(t.TempDir())
	s := open(t, dir)
	write := func(name, text string) {
		must.Succeed(t, os.WriteFile(dir.Path(store.Outbox, name), []byte(text), 0o600))
	}
	add(t, s, New(begun))
	r := add(t, s, New(ended))
	r.Phase, r.Result = Ended, &pb.Result{Status: "ok"}
	must.Succeed(t, s.Save(r))
	must.Succeed(t, s.MarkDelivered(add(t, s, New(delivered))))
	write(damaged, "\xff")
	write(".half-written", "")

	s = open(t, dir)
	if len(s.All()) != 3 || s.Get(begun).Result.Status != "interrupted" || s.Get(ended).Result.Status != "ok" || s.Get(damaged).Result.Status != "interrupted" {
		t.Errorf("got %v", s.All())
	}

	write(ended, "\x08\x03")
	if _, err := Open(dir, quiet); err == nil || !strings.Contains(err.Error(), "has version 3") {
		t.Errorf("a newer record gave %v", err)
	}
}

func TestEveryPhaseOutlivesTheProcess(t *testing.T) {
	for _, phase := range []Phase{Running, Confirming, Undoing, Ended, Delivered} {
		dir := store.Dir(t.TempDir())
		want := add(t, open(t, dir), &Record{
			Job: jobA, Phase: phase, Result: &pb.Result{Status: "changed"}, Undoable: true, Changed: true,
			ConfirmWithin: time.Minute, Deadline: time.Now(), UndoReason: "why",
		})
		expectRecord(t, open(t, dir).Get(jobA), want)
	}
}

func TestARealApplyEndsTheUndoOfOtherJobsAndLosesNoResult(t *testing.T) {
	dir, changed := store.Dir(t.TempDir()), &pb.Result{Status: "changed"}
	s := open(t, dir)
	must.Succeed(t, s.MarkDelivered(add(t, s, &Record{Job: jobA, Phase: Ended, Result: changed, Undoable: true})))
	expectRecord(t, open(t, dir).Get(jobA), &Record{Job: jobA, Phase: Delivered, Result: changed, Undoable: true})
	add(t, s, &Record{Job: jobB, Phase: Ended, Result: changed, Undoable: true})
	next := New(jobC)
	next.Undoable = true
	must.Succeed(t, s.Supersede(add(t, s, next)))

	for _, s := range []*Store{s, open(t, dir)} {
		must.Equal(t, "records", len(s.All()), 2)
		expectRecord(t, s.Get(jobB), &Record{Job: jobB, Phase: Ended, Result: changed})
		expectRecord(t, s.Get(jobC), next)
	}
}

func TestAResultWithNoRecordLeavesItsJobsRecordAlone(t *testing.T) {
	dir := store.Dir(t.TempDir())
	s := open(t, dir)
	kept := add(t, s, &Record{Job: jobA, Phase: Delivered, Result: &pb.Result{Status: "changed"}, Undoable: true})
	must.Succeed(t, s.MarkDelivered(New(jobA)))
	expectRecord(t, open(t, dir).Get(jobA), kept)

	must.Succeed(t, s.MarkDelivered(add(t, s, New(jobB))))
	if _, err := os.Stat(dir.Path(store.Outbox, jobB)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file of a delivered job: %v", err)
	}
}
