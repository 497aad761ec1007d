package undo_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"kmaster/internal/api/report"
	"kmaster/internal/base/durable"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/host"
	"kmaster/minion/store/journal"
	"kmaster/test/must"
	"kmaster/test/statetest"
	"kmaster/test/treetest"
)

func expectExactly(t *testing.T, node *statetest.Node, want map[string]string, context string) {
	t.Helper()
	if got := node.FilesExactly(); !maps.Equal(got, want) {
		t.Fatalf("%s\n got %q\nwant %q", context, got, want)
	}
}

func pendingReactors(t *testing.T, node *statetest.Node) (pending []string) {
	record, err := journal.Read(filepath.Join(node.Job.DataDir, "journal"))
	must.Succeed(t, err)
	for _, reaction := range record.PendingReactions() {
		pending = append(pending, reaction.Reactor.ID)
	}
	return pending
}

// randomNode returns a node with random files on the paths that its random states all manage.
func randomNode(t *testing.T, seed uint64) (*statetest.Node, map[string]string) {
	random := rand.New(rand.NewPCG(seed, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	files := map[string]string{}
	for _, name := range []string{"a", "b", "a/a", "a/b", "b/c", "a/b/c", "a/b/\xff other"} {
		if parent := filepath.Dir(name); parent == "." || strings.HasSuffix(files[parent], "/") {
			files[name] = pick("0755/", "0755/", "2750/", "1777/", "0644 x\n", "4755 \x00\xff\r\n", "0400 ", "-> $DIR/b", "-> nowhere", "")
		}
	}
	maps.DeleteFunc(files, func(_, entry string) bool { return entry == "" })
	sls := statetest.RandomStates(random) + "touch: {file.touch: [name: $DIR/b/c, mtime: 86400]}\nmove: {file.rename: [name: $DIR/moved, source: $DIR/" + pick("a", "b", "a/b", "none") + "]}\n"
	node := statetest.Undoable(t, "")
	sources := map[string]string{"main.sls": node.Expand(sls), "folder/a": "copied\n", "folder/b/c": "deep\n"}
	for name, text := range sources {
		node.Put(name, text)
	}
	node.Seed(files)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if random.IntN(3) == 0 { // a link takes none, nor does every file system
			_ = unix.Lsetxattr(filepath.Join(node.Dir, name), "user.mark", []byte(name), 0)
		}
		if random.IntN(4) == 0 {
			_ = unix.Lsetxattr(filepath.Join(node.Dir, name), "system.posix_acl_access", []byte(statetest.ACLForUser77), 0)
		}
		if random.IntN(3) == 0 && os.Geteuid() == 0 && files[name][0] != '4' {
			must.Succeed(t, os.Lchown(filepath.Join(node.Dir, name), 1234, 4321))
		}
	}
	return node, sources
}

func TestTheDryRunEqualsTheApplyAndTheUndoRestoresEveryByte(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		node, sources := randomNode(t, seed)
		before := node.FilesExactly()
		planned, applied := node.DryRun(), node.Apply()
		context := fmt.Sprintf("seed %d:\n%s\n%s", seed, sources["main.sls"], statetest.Describe(applied))
		for i := range planned.States {
			planned.States[i].DurationMS, applied.States[i].DurationMS = 0, 0
			planned.States[i].Started = applied.States[i].Started
			if applied.States[i].Status == report.Failed { // the kernel and the plan word a missing path differently
				planned.States[i].Comment, applied.States[i].Comment = "", ""
			}
		}
		if len(planned.Errors) > 0 || !reflect.DeepEqual(planned.States, applied.States) {
			t.Fatalf("%splanned:\n%s", context, statetest.Describe(planned))
		}
		first := converge.Undo(t.Context(), node.Job, report.Node{})
		if first.Status != report.NodeRolledBack || len(first.Warnings) > 0 {
			t.Fatalf("%sundone:\n%s", context, statetest.Describe(first))
		}
		expectExactly(t, node, before, context)
		if again := statetest.Undo(t, node, report.NodeRolledBack); statetest.Describe(again) != statetest.Describe(first) || pendingReactors(t, node) != nil {
			t.Fatalf("%sa second undo says\n%sand %q is pending", context, statetest.Describe(again), pendingReactors(t, node))
		}
	}
}

func TestAConfigThatFailsItsCheckIsRestoredAndCommandsAreNamed(t *testing.T) {
	node := statetest.Undoable(t, `
conf: {file.managed: [name: $DIR/conf, contents: bad, check_cmd: 'true']}
migrate: {cmd.run: [name: 'true']}
idle: {cmd.run: [name: echo changed=no, stateful: True]}
load: {cmd.run: [name: cat $DIR/conf >>$DIR/../loaded, onchanges: [conf]]}
healthy: {check.command: [name: grep -q good $DIR/conf, timeout: 0.1]}
never: {cmd.wait: [name: 'true', watch: [conf], require: [healthy]]}`)
	node.Seed(map[string]string{"conf": "0640 good\n"})
	marked := func(result report.Node) (ids []string) {
		for _, state := range result.States {
			if state.Irreversible {
				ids = append(ids, state.ID)
			}
		}
		return ids
	}
	if got := marked(node.DryRun()); !slices.Equal(got, []string{"migrate", "idle", "load", "never"}) {
		t.Errorf("the dry run marks %q", got)
	}
	if got := marked(node.Apply()); !slices.Equal(got, []string{"migrate", "load"}) {
		t.Errorf("the apply marks %q", got)
	}
	result := statetest.Undo(t, node, report.NodeRolledBack, "migrate (cmd.run) cannot be undone\n", "load (cmd.run) cannot be undone, and has not been run")
	node.ExpectFiles(map[string]string{"conf": "0640 good\n"})
	if pending := pendingReactors(t, node); len(result.Warnings) != 2 || !slices.Equal(pending, []string{"load"}) {
		t.Errorf("%q is pending after\n%s", pending, statetest.Describe(result))
	}
	node.Put("main.sls", "conf: {file.managed: [name: $DIR/conf, contents: good]}\nload: {cmd.run: [name: 'true', onchanges: [conf]]}")
	node.Apply("ok conf", "changed load")
}

func TestAnUndoLeavesWhatOthersHaveChangedSince(t *testing.T) {
	node := statetest.Undoable(t, `
edited: {file.managed: [name: $DIR/edited, contents: job]}
locked: {file.managed: [name: $DIR/locked, contents: job]}
own: {file.managed: [name: $DIR/own, contents: job]}
patch: {cmd.run: [name: echo more >>$DIR/own]}
log: {file.managed: [name: $DIR/log, mode: 600, replace: False]}
data: {file.directory: [name: $DIR/data, mode: 700]}`)
	node.Seed(map[string]string{"edited": "0644 old", "locked": "0644 old", "own": "0644 old", "log": "0644 one"})
	node.Apply()
	node.Seed(map[string]string{"edited": "0644 by hand", "locked": "0600 job\n", "log": "0600 one two", "data/db": "0644 rows"})
	statetest.Undo(t, node, report.NodeFailed, "failed $DIR/edited", "failed $DIR/locked", "since the job did", "$DIR/data stays", "also changed $DIR/own")
	node.ExpectFiles(map[string]string{
		"edited": "0644 by hand", "locked": "0600 job\n", "own": "0644 old", "log": "0644 one two", "data": "0700/", "data/db": "0644 rows",
	})
}

func TestAnUndoLeavesWhatOthersWroteWhileTheJobRan(t *testing.T) {
	node := statetest.Undoable(t, `
first: {cmd.run: [name: 'true']}
keys: {file.append: [name: $DIR/keys, text: managed]}
own: {file.managed: [name: $DIR/own, contents: job]}
written: {check.command: [name: 'true']}
last: {check.command: [name: 'true']}`)
	node.Seed(map[string]string{"keys": "0644 first\n", "own": "0644 old"})
	node.Meanwhile("last", "keys", "first\nmanaged\nother\n")
	node.Apply()
	statetest.Undo(t, node, report.NodeFailed, "failed $DIR/keys", "since the job did")
	node.ExpectFiles(map[string]string{"keys": "0644 first\nmanaged\nother\n", "own": "0644 old"})
}

func TestAnUndoNamesHardLinksAndSpecialFiles(t *testing.T) {
	node := statetest.Undoable(t, "gone: {file.absent: [name: $DIR/d]}")
	node.Seed(map[string]string{"d/one": "0644 x"})
	must.Succeed(t, os.Link(filepath.Join(node.Dir, "d/one"), filepath.Join(node.Dir, "two")))
	must.Succeed(t, syscall.Mkfifo(filepath.Join(node.Dir, "d/pipe"), 0o600))
	must.Succeed(t, os.Chmod(filepath.Join(node.Dir, "d"), 0o750))
	node.Run(t.Context(), false)
	statetest.Undo(t, node, report.NodeRolledBack, "$DIR/d/pipe was a device, pipe or socket", "$DIR/d/one is restored as a file of its own")
	node.ExpectFiles(map[string]string{"d": "0750/", "d/one": "0644 x", "two": "0644 x"})
}

func TestAChangeThatCannotBeRecordedIsNotMade(t *testing.T) {
	node := statetest.Undoable(t, "conf: {file.managed: [name: $DIR/conf, contents: new]}\nrun: {cmd.run: [name: touch $DIR/ran]}")
	node.Seed(map[string]string{"conf": "0644 old"})
	must.Succeed(t, os.MkdirAll(node.Job.DataDir, 0o700))
	must.Succeed(t, os.Symlink("nowhere", filepath.Join(node.Job.DataDir, "undo")))
	result := node.Apply()
	if said := statetest.Describe(result); strings.Count(said, "cannot be recorded for an undo") != 2 {
		t.Error(said)
	}
	node.ExpectFiles(map[string]string{"conf": "0644 old"})
}

func TestARecordIsPrivateAndOnlyWrittenForAChange(t *testing.T) {
	node := statetest.Undoable(t, "conf: {file.managed: [name: $DIR/conf, contents: new]}")
	node.Seed(map[string]string{"conf": "0644 old"})
	dir, err := node.Job.UndoRecord()
	must.Succeed(t, err)
	node.Apply("changed conf")
	must.Succeed(t, filepath.Walk(dir, func(at string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %s", at, info.Mode())
		}
		return err
	}))
	node.Apply("ok conf")
	if _, err := os.Stat(dir); !host.IsMissing(err) {
		t.Errorf("an unchanged apply left a record: %v", err)
	}
	if result := statetest.Undo(t, node, report.NodeRolledBack); len(result.States) > 0 {
		t.Error(statetest.Describe(result))
	}
}

func TestADamagedOrNewerRecordRestoresNothingWrong(t *testing.T) {
	for file, c := range map[string]struct{ text, want string }{
		"log":      {`{"version":2}` + "\n", "upgrade kminion"},
		"progress": {`{"version":2,"foreign":{}}`, "upgrade kminion"},
		"content":  {"odd", "the node's copy of it is damaged"},
	} {
		node := statetest.Undoable(t, "conf: {file.managed: [name: $DIR/conf, contents: new]}")
		node.Seed(map[string]string{"conf": "0644 old"})
		node.Apply()
		dir, err := node.Job.UndoRecord()
		must.Succeed(t, err)
		must.Succeed(t, os.WriteFile(filepath.Join(dir, file), []byte(c.text), 0o600))
		statetest.Undo(t, node, report.NodeFailed, c.want)
		node.ExpectFiles(map[string]string{"conf": "0644 new\n"})
	}
}

func TestAnUndoRestoresTheReactionsThatWerePendingBefore(t *testing.T) {
	node := statetest.Undoable(t, "conf: {file.managed: [name: $DIR/conf, contents: x]}\nload: {cmd.wait: [name: 'false', watch: [conf]]}")
	node.Apply("changed conf", "failed load")
	node.Put("main.sls", "other: {file.managed: [name: $DIR/other, contents: x]}")
	node.Apply("changed other")
	statetest.Undo(t, node, report.NodeRolledBack)
	if pending := pendingReactors(t, node); !slices.Equal(pending, []string{"load"}) {
		t.Errorf("%q is pending", pending)
	}
}

func TestAnUndoShowsNoSecretAndRemembersWhichFilesHoldOne(t *testing.T) {
	node := statetest.Undoable(t, "old: {file.managed: [name: $DIR/old, contents_pillar: key]}")
	node.Job.Pillar.Set("key", value.NewSecret("quokka-walrus"))
	node.Apply("changed old")
	node.Put("main.sls", `
old: {file.managed: [name: $DIR/old, contents: plain]}
new: {file.managed: [name: $DIR/new, contents_pillar: key]}
named: {file.managed: [name: '$DIR/{{ pillar.key|upper }}', contents: x]}
'true {{ pillar.key }}': {cmd.run: []}`)
	node.Apply()
	node.Job.Pillar = nil
	if said := statetest.Describe(statetest.Undo(t, node, report.NodeRolledBack, "cannot be undone")); strings.Contains(strings.ToLower(said), "quokka") {
		t.Error(said)
	}
	record, err := journal.Read(filepath.Join(node.Job.DataDir, "journal"))
	must.Succeed(t, err)
	if !slices.Equal(record.Secrets(), []string{node.Expand("$DIR/old")}) || len(node.Files()) != 1 {
		t.Errorf("of %q, these hold secrets: %q", node.Files(), record.Secrets())
	}
}

func TestAFailedRunWithNoMasterIsUndone(t *testing.T) {
	node := statetest.Staged(t, "")
	node.Seed(map[string]string{"etc/conf": "0644 old"})
	const change = "conf: {file.managed: [name: /etc/conf, contents: new]}\n"
	for _, c := range []struct {
		sls    string
		status report.NodeStatus
		conf   string
	}{
		{"bad: {test.fail_without_changes: []}", report.NodeFailed, "0644 old"},
		{change + "bad: {test.fail_without_changes: []}", report.NodeRolledBack, "0644 old"},
		{change, report.NodeChanged, "0644 new\n"},
	} {
		node.Job.States = treeOf(map[string]string{"main.sls": c.sls})
		result := converge.RunOrUndo(t.Context(), node.Job)
		left, _ := filepath.Glob(filepath.Join(node.Job.DataDir, "undo*", "*"))
		if conf := node.Files()["etc/conf"]; result.Status != c.status || conf != c.conf || len(left) > 0 {
			t.Errorf("%s left %q and %q\n%s", result.Status, conf, left, statetest.Describe(result))
		}
	}
}

func treeOf(sources map[string]string) tree.Files {
	files := fstest.MapFS{}
	for name, text := range sources {
		files[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	return treetest.FromFS(files, "states")
}

func TestAnUndoKeepsTheReactionsThatALaterRunHasAdded(t *testing.T) {
	node := statetest.Undoable(t, "conf: {file.managed: [name: $DIR/conf, contents: x]}")
	node.Apply("changed conf")
	node.Job.Undoable = ""
	node.Put("main.sls", "other: {file.managed: [name: $DIR/other, contents: x]}\nload: {cmd.wait: [name: 'false', watch: [other]]}")
	node.Apply("changed other", "failed load")
	node.Job.Undoable = statetest.UndoableJob
	statetest.Undo(t, node, report.NodeRolledBack)
	if pending := pendingReactors(t, node); !slices.Equal(pending, []string{"load"}) {
		t.Errorf("%q is pending", pending)
	}
}

func TestAReactionThatTheJobNeverReachedStaysPendingOnlyAfterAReboot(t *testing.T) {
	for _, rebooted := range []bool{false, true} {
		node := statetest.Undoable(t, `
conf: {file.managed: [name: $DIR/conf, contents: x]}
bad: {test.fail_without_changes: []}
load: {cmd.wait: [name: 'true', watch: [conf], require: [bad]]}`)
		node.Apply("changed conf", "failed bad", "blocked load")
		if rebooted {
			dir, err := node.Job.UndoRecord()
			must.Succeed(t, err)
			log, err := os.ReadFile(filepath.Join(dir, "log"))
			must.Succeed(t, err)
			_, fields, _ := strings.Cut(string(log), ",") // those after the checksum
			must.Succeed(t, durable.WriteLog(filepath.Join(dir, "log"), []byte("{"+strings.Replace(fields, `"boot":"`, `"boot":"earlier `, 1))))
		}
		result := statetest.Undo(t, node, report.NodeRolledBack)
		if pending := pendingReactors(t, node); slices.Contains(pending, "load") != rebooted || strings.Contains(result.Warnings.Error(), "rebooted") != rebooted {
			t.Errorf("rebooted: %v; %q is pending after\n%s", rebooted, pending, statetest.Describe(result))
		}
	}
}
