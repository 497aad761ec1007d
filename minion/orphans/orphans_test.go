package orphans_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/orphans"
	"kmaster/minion/store"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

const (
	keptState    = "kept: {file.managed: [name: $DIR/kept, contents: k]}\n"
	droppedState = "dropped: {file.managed: [name: $DIR/sub/f, contents: x, makedirs: true]}\n"
)

// revise applies another main.sls, and returns its orphans as "path", "path pruned" or "path: why it is kept".
func revise(t *testing.T, node *statetest.Node, sls string, dryRun bool) (orphans []string, result report.Node) {
	t.Helper()
	node.Put("main.sls", sls)
	result = node.Run(t.Context(), dryRun)
	for _, orphan := range result.Orphans {
		line := strings.TrimPrefix(orphan.Path, node.Dir+"/")
		if orphan.Pruned {
			line += " pruned"
		} else if orphan.Kept != "" {
			line += ": " + orphan.Kept
		}
		orphans = append(orphans, line)
	}
	return orphans, result
}

func wantOrphans(t *testing.T, node *statetest.Node, sls string, want ...string) report.Node {
	t.Helper()
	predicted, _ := revise(t, node, sls, true)
	got, result := revise(t, node, sls, false)
	if !slices.Equal(got, want) || !slices.Equal(predicted, want) {
		t.Fatalf("orphans %q, in the dry run %q, want %q\n%s", got, predicted, want, statetest.Describe(result))
	}
	return result
}

func TestWhatADroppedStateCreatedIsListedAndPrunedOnRequest(t *testing.T) {
	node := statetest.New(t, "")
	node.Seed(map[string]string{"found": "0644 old\n"})
	wantOrphans(t, node, keptState+droppedState+`
found: {file.managed: [name: $DIR/found, contents: new]}
link: {file.symlink: [name: $DIR/link, target: kept]}`)
	wantOrphans(t, node, keptState+"dropped: {file.managed: [name: $DIR/sub/f, contents: newer, mode: '0600']}", "link")
	wantOrphans(t, node, keptState+"dropped: {file.managed: [name: $DIR/sub/f, contents: newer, mode: '0640']}", "link")
	if result := wantOrphans(t, node, keptState, "sub/f", "sub", "link"); result.Status != report.NodeOK || len(node.Files()) != 5 {
		t.Fatalf("listing alone: %s, %v", result.Status, node.Files())
	}
	node.Job.Prune = true
	if result := wantOrphans(t, node, keptState, "sub/f pruned", "sub pruned", "link pruned"); result.Status != report.NodeChanged {
		t.Errorf("a removal left the node %s", result.Status)
	}
	node.ExpectFiles(map[string]string{"kept": "0644 k\n", "found": "0644 new\n"})
	node.Seed(map[string]string{"link": "-> kept"})
	wantOrphans(t, node, keptState)
}

func TestAModifiedOrphanStays(t *testing.T) {
	for want, modify := range map[string]func(name string) error{
		"content": func(name string) error { return os.WriteFile(name, []byte("y\n"), 0o644) },
		"mode":    func(name string) error { return os.Chmod(name, 0o600) },
		"type": func(name string) error {
			must.Succeed(t, os.Remove(name))
			return os.Symlink("../kept", name)
		},
	} {
		node := statetest.New(t, "")
		node.Job.Prune = true
		wantOrphans(t, node, keptState+droppedState)
		must.Succeed(t, modify(filepath.Join(node.Dir, "sub/f")))
		wantOrphans(t, node, keptState, "sub/f: its "+want+" has been modified", "sub: it is not empty")
	}
}

func TestAnEditDoesNotMakeAHandEditOurs(t *testing.T) {
	node := statetest.New(t, "")
	node.Job.Prune = true
	wantOrphans(t, node, keptState+droppedState)
	node.Seed(map[string]string{"sub/f": "0644 x\nmine\n"})
	wantOrphans(t, node, keptState+"more: {file.append: [name: $DIR/sub/f, text: more]}")
	wantOrphans(t, node, keptState, "sub/f: its content has been modified", "sub: it is not empty")
}

func TestNothingIsPrunedThatTheRevisionMayStillNeed(t *testing.T) {
	const recursed = "dropped: {file.recurse: [name: $DIR/sub, source: 'salt://d'%s]}\n"
	for name, c := range map[string]struct{ before, after string }{
		"renamed":           {droppedState, strings.Replace(droppedState, "dropped", "renamed", 1)},
		"guard":             {droppedState, "dropped: {file.managed: [name: $DIR/sub/f, onlyif: 'false']}"},
		"moved but held":    {droppedState, "dropped: {file.managed: [name: $DIR/elsewhere, onlyif: 'false']}"},
		"requisite":         {droppedState, "other: {file.managed: [name: $DIR/sub/f, onchanges: [kept]]}"},
		"replace false":     {droppedState, "other: {file.managed: [name: $DIR/sub/f, contents: y, replace: false]}"},
		"source":            {droppedState, "other: {file.copy: [name: $DIR/copy, source: $DIR/sub/f]}"},
		"target of a link":  {droppedState, "other: {file.symlink: [name: $DIR/link, target: $DIR/sub/f]}"},
		"relative target":   {droppedState, "other: {file.symlink: [name: $DIR/link, target: sub/f]}"},
		"relative to cwd":   {droppedState, "other: {cmd.wait: [name: sh ./f, cwd: $DIR/sub]}"},
		"in a command":      {droppedState, "other: {cmd.wait: [name: sh $DIR/sub/f]}"},
		"between colons":    {droppedState, "other: {cmd.wait: [name: 'docker run -v $DIR/sub/f:/f:ro app']}"},
		"creates":           {droppedState, "other: {cmd.run: [name: 'false', creates: $DIR/sub/f]}"},
		"template asks":     {droppedState, "{% if not salt['file.file_exists']('$DIR/sub/f') %}" + droppedState + "{% endif %}"},
		"template runs":     {droppedState, "{% if salt['cmd.retcode']('test -e $DIR/sub/f') %}" + droppedState + "{% endif %}"},
		"failed run":        {droppedState, "bad: test.fail_without_changes"},
		"does not compile":  {droppedState, "{{ nope.nope }}"},
		"held-back recurse": {fmt.Sprintf(recursed, ""), strings.Replace(fmt.Sprintf(recursed, ", unless: 'true'"), "dropped", "renamed", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			node := statetest.New(t, "")
			node.Job.Prune = true
			node.Put("d/f", "x\n")
			wantOrphans(t, node, keptState+c.before)
			wantOrphans(t, node, keptState+c.after)
			if node.Files()["sub/f"] != "0644 x\n" {
				t.Errorf("files: %v", node.Files())
			}
		})
	}
}

func TestWhatACopiedLinkLeadsToIsNoOrphan(t *testing.T) {
	node := statetest.New(t, "")
	node.Job.Prune = true
	node.Seed(map[string]string{"from/link": "-> ../hop"})
	const copied = "copied: {file.copy: [name: $DIR/to, source: $DIR/from]}\n"
	wantOrphans(t, node, keptState+droppedState+copied+"hop: {file.symlink: [name: $DIR/hop, target: sub/f]}")
	wantOrphans(t, node, keptState+copied)
	wantOrphans(t, node, keptState, "to/link pruned", "to pruned", "sub/f pruned", "sub pruned", "hop pruned")
}

func TestADryRunListsWhatAnUnknownStateMayLetGo(t *testing.T) {
	node := statetest.New(t, "")
	wantOrphans(t, node, keptState+droppedState)
	// The state cannot be planned before the command has run, and then it no longer wants its old file.
	const moved = keptState + `
make: {cmd.run: [name: echo y > $DIR/made]}
dropped: {file.managed: [name: $DIR/new, source: $DIR/made]}`
	const unknown = ": an unknown state may still manage it"
	if listed, _ := revise(t, node, moved, true); !slices.Equal(listed, []string{"sub/f" + unknown, "sub" + unknown}) {
		t.Errorf("orphans: %q", listed)
	}
	node.Job.Prune = true
	node.DryRun("ok kept", "changed make", "unknown dropped", node.Expand("unknown $DIR/sub/f"), node.Expand("unknown $DIR/sub"))
	wantOrphans(t, node, moved, "sub/f pruned", "sub pruned")
}

func TestAFileThatAHeldBackStateMayShareIsNoOrphan(t *testing.T) {
	node := statetest.New(t, "")
	node.Job.Root, node.Job.Prune = node.Dir, true
	revise(t, node, "a: {host.present: [ip: 10.0.0.1]}\nb: {host.present: [ip: 10.0.0.2]}", false)
	wantOrphans(t, node, "a: {host.present: [ip: 10.0.0.1, onlyif: 'false']}")
	if !strings.Contains(node.Files()["etc/hosts"], "10.0.0.1") {
		t.Errorf("files: %v", node.Files())
	}
}

func TestAFileThatLeavesARecursedFolderOrMovesIsAnOrphan(t *testing.T) {
	node := statetest.New(t, "")
	node.Put("one/a", "a")
	node.Put("one/b", "b")
	node.Put("two/a", "a")
	const sls = "d: {file.recurse: [name: $DIR/d, source: 'salt://%s']}\nf: {file.managed: [name: $DIR/%[1]s]}"
	wantOrphans(t, node, fmt.Sprintf(sls, "one"))
	wantOrphans(t, node, fmt.Sprintf(sls, "two"), "one", "d/b")
}

func TestANamedSLSNeitherMakesNorFindsOrphans(t *testing.T) {
	node := statetest.New(t, "")
	node.Job.Prune = true
	wantOrphans(t, node, keptState)
	node.Job.WholeTop = false
	wantOrphans(t, node, droppedState)
	node.Job.WholeTop = true
	wantOrphans(t, node, keptState)
	wantOrphans(t, node, keptState+droppedState) // now the top file has it
	wantOrphans(t, node, keptState, "sub/f pruned", "sub pruned")
}

func TestPruningKeepsPackagesAndWarnsOfWatchers(t *testing.T) {
	node := statetest.New(t, "")
	node.Job.Root, node.Job.Prune = node.Dir, true
	const stays = "/etc/conf.d/a: file.managed\nreload: {test.nop: [watch: [file: '/etc/conf.d/*']]}\n"
	revise(t, node, stays+"/etc/conf.d/b: file.managed\n/usr/lib/taken: file.managed\n/etc/systemd/system/x.service.d/o.conf: file.managed", false)
	node.Seed(map[string]string{"var/lib/dpkg/info/p.list": "0644 /lib\n/lib/taken\n"})
	_, result := revise(t, node, stays, false)
	files, warnings := node.Files(), result.Warnings.Error()
	if files["usr/lib/taken"] == "" || files["etc/conf.d/b"] != "" || files["etc/systemd"] != "" {
		t.Errorf("files: %v", files)
	}
	if !strings.Contains(warnings, "/etc/conf.d/b sets off no reaction, although reload watched it") || !strings.Contains(warnings, "o.conf has no effect on a running unit") {
		t.Errorf("warnings: %s", warnings)
	}
}

func TestANodeWithNoStatesPrunesNothing(t *testing.T) {
	node := statetest.New(t, "")
	node.Job.Prune = true
	wantOrphans(t, node, keptState)
	wantOrphans(t, node, "{}", "kept: this node has no states at all, which may be a mistake in the top file")
}

func TestAnOrphanNamedAfterASecretIsMasked(t *testing.T) {
	node := statetest.New(t, "")
	node.Job.Pillar.Set("token", value.NewSecret("hunter2hunter2"))
	wantOrphans(t, node, keptState+"$DIR/{{ pillar.token }}: file.managed")
	node.Job.Pillar, node.Job.Prune = value.NewDict(), true
	if got, result := revise(t, node, keptState, false); len(got) != 1 || strings.Contains(fmt.Sprint(result), "hunter2") {
		t.Errorf("%+v", result)
	}
}

func TestAnUndoTakesTheLedgerBackWithTheFiles(t *testing.T) {
	node := statetest.New(t, "")
	wantOrphans(t, node, keptState+droppedState)
	node.Job.Prune, node.Job.Undoable = true, "job"
	first := wantOrphans(t, node, strings.Replace(keptState, "contents: k", "contents: newer", 1), "sub/f pruned", "sub pruned")
	for range 2 {
		if undone := converge.Undo(t.Context(), node.Job, first); undone.Status != report.NodeRolledBack {
			t.Fatal(statetest.Describe(undone))
		}
	}
	node.Job.Prune, node.Job.Undoable = false, ""
	wantOrphans(t, node, "other: test.nop", "sub/f", "sub", "kept")
}

func TestTheLedgerIsWrittenAheadAndOnlyForChanges(t *testing.T) {
	node := statetest.New(t, "")
	path := filepath.Join(node.Job.DataDir, "ledger")
	// The command's copy is what a crash at that moment would leave.
	sls := keptState + droppedState + "copy: {cmd.run: [name: cp " + path + " $DIR/copy, creates: $DIR/copy]}"
	wantOrphans(t, node, sls)
	before, err := os.Stat(path)
	must.Succeed(t, err)
	wantOrphans(t, node, sls)
	if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) || after.Size() != before.Size() {
		t.Errorf("an unchanged apply wrote the ledger: %v", err)
	}
	must.Succeed(t, os.WriteFile(path, []byte(node.Files()["copy"][5:]+`{"path":"/torn`), 0o600))
	wantOrphans(t, node, keptState, "sub/f", "sub")

	must.Succeed(t, os.WriteFile(path, []byte(`{"version":2}`+"\n"), 0o600))
	if _, err := orphans.Read(must.Get(store.Dir(node.Job.DataDir).ForRoot("")), ""); err == nil || !strings.Contains(err.Error(), "upgrade kminion") {
		t.Errorf("a newer ledger: %v", err)
	}
}
