package acl_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/statetest"
)

func node(t *testing.T, sls string) *statetest.Node {
	n := statetest.New(t, sls)
	n.Seed(map[string]string{"d": "0750/", "d/file": "0640 x", "d/sub": "0700/", "d/link": "-> ../outside", "outside": "0600 x"})
	return n
}

func TestEntriesAreGivenAndRemoved(t *testing.T) {
	n := node(t, `
a: {acl.present: [name: $DIR/d, acl_type: user, acl_name: 54321, perms: rwX, recurse: True]}
b: {acl.list_present: [name: $DIR/d, acl_type: 'd:group', acl_names: [54322, 54323], perms: r-x, recurse: True]}`)
	n.Converges()
	n.ExpectFiles(map[string]string{"d": "0770/", "d/file": "0660 x", "d/sub": "0770/", "d/link": "-> ../outside", "outside": "0600 x"})
	file, sub := n.Expand("acl.getfacl('$DIR/d/file')['$DIR/d/file']"), n.Expand("acl.getfacl('$DIR/d', recursive=True)['$DIR/d/sub']")
	n.Answers(map[string]string{file + ".user[1]['54321'].octal": "6", sub + ".defaults.group[2]['54323'].octal": "5"})
	n.Put("main.sls", `
a: {acl.absent: [name: $DIR/d, acl_type: user, acl_name: 54321, recurse: True]}
b: {acl.list_absent: [name: $DIR/d/sub, acl_type: 'default:group', acl_names: [54322]]}`)
	n.Converges()
	n.Answers(map[string]string{file + ".user | length": "1", file + ".mask[0][''].octal": "4", sub + ".defaults.group | length": "2"})
}

func TestARightThatTheMaskWithholdsIsGivenAgain(t *testing.T) {
	n := node(t, "a: {acl.present: [name: $DIR/d/file, acl_type: user, acl_name: 54321, perms: rw]}")
	n.Converges()
	n.Seed(map[string]string{"d/file": "0600 x"})
	n.Converges()
}

func TestRandomStatesDoWhatTheirDryRunSaysAndCanBeUndone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 15 {
		sls := "first: {acl.present: [name: $DIR/outside, acl_type: user, acl_name: 54321, perms: r]}\n"
		for i := range 6 {
			sls += fmt.Sprintf("s%d: {%s, name: $DIR/%s, acl_type: '%s', acl_name: %s, recurse: %s]}\n", i,
				pick("acl.absent: [perms: r", "acl.present: [perms: "+pick("rX", "rw", "7")+", force: "+pick("True", "False")),
				pick("d", "d/sub"), pick("user", "group", "d:user"), pick("54321", "54322"), pick("True", "False"))
		}
		n := node(t, sls)
		n.Job.Undoable = statetest.UndoableJob
		before := fmt.Sprint(n.FilesExactly())
		n.Apply(statetest.Statuses(n.DryRun())...)
		statetest.Undo(t, n, report.NodeRolledBack)
		if after := fmt.Sprint(n.FilesExactly()); after != before {
			t.Fatalf("%s\nleft %s\nwant %s", sls, after, before)
		}
	}
}

func TestRefusals(t *testing.T) {
	for arguments, want := range map[string]string{
		"name: $DIR/none, acl_type: user, perms: r":                     "does not exist",
		"name: $DIR/d, acl_type: users, perms: r":                       "acl_type",
		"name: $DIR/d, acl_type: user":                                  "perms",
		"name: $DIR/outside, acl_type: 'd:user', perms: r":              "only a folder",
		"name: $DIR/d, acl_type: user, acl_name: no-such-one, perms: r": "no-such-one does not exist",
	} {
		node(t, "x: {acl.present: ["+arguments+"]}").Refuses(want)
	}
}
