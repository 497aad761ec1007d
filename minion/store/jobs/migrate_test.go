package jobs

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/base/durable"
	"kmaster/minion/store"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

var (
	interrupted = New("").Result
	changed     = &pb.Result{Status: "changed"}
	undone      = &pb.Result{Status: "rolled-back", Undone: true}
)

// leftByVersion1 returns a data folder with the files of jobA, as that version wrote them. With no result, it has no undoable.json.
func leftByVersion1(t *testing.T, unsent, result *pb.Result, fields string) store.Dir {
	dir := store.Dir(t.TempDir())
	must.Get(dir.MakeFolder(store.Outbox))
	if unsent != nil {
		must.Succeed(t, os.WriteFile(dir.Path(store.Outbox, jobA), must.Get(proto.Marshal(&pb.KeptResult{Version: 1, Result: unsent})), 0o600))
	}
	if result != nil {
		text := fmt.Sprintf(`{"version":1,"job":%q,"result":%q%s}`, jobA, base64.StdEncoding.EncodeToString(must.Get(proto.Marshal(result))), fields)
		must.Succeed(t, os.WriteFile(dir.Path(store.Undoable), []byte(text), 0o600))
	}
	return dir
}

func TestAllThatVersion1LeftOpensWholeWhereverTheMigrationIsKilled(t *testing.T) {
	const ended, within = `,"changed":true,"deadline":"2030-01-02T03:04:05Z"`, `,"within":60000000000`
	deadline := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for name, c := range map[string]struct {
		unsent, result *pb.Result
		fields         string
		want           Record
	}{
		"an unsent result":                 {changed, nil, "", Record{Phase: Ended, Result: changed}},
		"an interrupted job":               {interrupted, nil, "", Record{Phase: Ended, Result: interrupted}},
		"an interrupted undoable job":      {interrupted, interrupted, "", Record{Phase: Ended, Result: interrupted}},
		"one that needs confirmation":      {interrupted, interrupted, within, Record{Phase: Running, Result: interrupted, ConfirmWithin: time.Minute}},
		"an end only in undoable.json":     {interrupted, changed, ended, Record{Phase: Ended, Result: changed, Changed: true}},
		"an end only in the outbox":        {changed, interrupted, "", Record{Phase: Ended, Result: changed}},
		"a wait for confirmation":          {changed, changed, ended + within, Record{Phase: Confirming, Result: changed, Changed: true, ConfirmWithin: time.Minute, Deadline: deadline}},
		"a delivered undoable job":         {nil, changed, ended, Record{Phase: Delivered, Result: changed, Changed: true}},
		"an undo that a master asked for":  {nil, changed, ended + `,"undoing":true`, Record{Phase: Undoing, Result: changed, Changed: true}},
		"an undo that has just ended":      {undone, changed, ended + `,"undoing":true,"unasked":"why"`, Record{Phase: Undoing, Result: changed, Changed: true, UndoReason: "why"}},
		"the unsent result of an undo":     {undone, undone, ended + `,"undone":true,"unasked":"why"`, Record{Phase: Ended, Result: undone, Changed: true, UndoReason: "why"}},
		"the delivered result of an undo ": {nil, undone, ended + `,"undone":true`, Record{Phase: Delivered, Result: undone, Changed: true}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := leftByVersion1(t, c.unsent, c.result, c.fields)
			c.want.Job, c.want.Undoable = jobA, c.result != nil
			old, _ := os.ReadFile(dir.Path(store.Undoable))
			expectRecord(t, open(t, dir).Get(jobA), &c.want)
			if _, err := os.Stat(dir.Path(store.Undoable)); err == nil {
				t.Error("undoable.json is still there")
			}
			expectRecord(t, open(t, dir).Get(jobA), &c.want)
			if old != nil { // as after a kill between the write and the removal
				must.Succeed(t, os.WriteFile(dir.Path(store.Undoable), old, 0o600))
				expectRecord(t, open(t, dir).Get(jobA), &c.want)
			}
		})
	}
}

func TestANewerUndoableFileIsRefusedAndADamagedOneLosesNoResult(t *testing.T) {
	dir := leftByVersion1(t, changed, changed, "")
	newer := strings.Replace(string(must.Get(os.ReadFile(dir.Path(store.Undoable)))), `"version":1`, `"version":2`, 1)
	must.Succeed(t, os.WriteFile(dir.Path(store.Undoable), []byte(newer), 0o600))
	if _, err := Open(dir, quiet); !durable.IsNewer(err) || string(must.Get(os.ReadFile(dir.Path(store.Undoable)))) != newer {
		t.Errorf("it was changed, or the error is %v", err)
	}
	for _, damaged := range []string{"{", `{"version":1,"job":"../x"}`} {
		must.Succeed(t, os.WriteFile(dir.Path(store.Undoable), []byte(damaged), 0o600))
		s := open(t, dir)
		must.Equal(t, "records", len(s.All()), 1)
		expectRecord(t, s.Get(jobA), &Record{Job: jobA, Phase: Ended, Result: changed})
	}
}

func TestVersion1CanDeliverAResultUnlessItWouldLoseAnUndo(t *testing.T) {
	for want, records := range map[uint32][]*Record{
		1: {New(jobA), {Job: jobA, Phase: Ended, Result: changed}, {Job: jobA, Phase: Ended, Result: undone, Undoable: true}},
		2: {{Job: jobA, Phase: Confirming, Result: changed, Undoable: true}, {Job: jobA, Phase: Undoing, Result: changed, Undoable: true}},
	} {
		for _, r := range records {
			dir := store.Dir(t.TempDir())
			add(t, open(t, dir), r)
			var kept pb.KeptResult
			must.Succeed(t, proto.Unmarshal(must.Get(os.ReadFile(dir.Path(store.Outbox, jobA))), &kept))
			if kept.Version != want || !proto.Equal(kept.Result, r.Result) {
				t.Errorf("%+v reads as %v", r, &kept)
			}
		}
	}
}
