package file_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"kmaster/internal/api/report"
	"kmaster/test/statetest"
)

const secondLine = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n one\n-two\n+{{ word }}\n three\n"

func TestPatchAFileThatIsStillPending(t *testing.T) {
	node := statetest.New(t, `$DIR/other: {file.managed: [contents: [zero, one, two, three], mode: 640, replace: false]}
x: {file.patch: [name: $DIR/other, source: 'salt://p', template: jinja, context: {word: deux}, hash: ignored]}`)
	node.Put("p", secondLine)
	node.Converges()
	node.ExpectFiles(map[string]string{"other": "0640 zero\none\ndeux\nthree\n"})
	node.Put("main.sls", "x: {file.patch: [name: $DIR/other, source: 'salt://p', template: jinja, context: {word: deux}, options: -R -F 0]}")
	node.Converges()
	node.ExpectFiles(map[string]string{"other": "0640 zero\none\ntwo\nthree\n"})
}

func TestPatchAFolderAndUndoThat(t *testing.T) {
	node := statetest.Undoable(t, "x: {file.patch: [name: $DIR, source: 'salt://p', options: --strip 1]}")
	node.Put("p", secondLine+`diff --git a/bin/run b/bin/run
new file mode 100755
--- /dev/null
+++ b/bin/run
@@ -0,0 +1 @@
+true
diff --git a/old/gone b/old/gone
deleted file mode 100644
--- a/old/gone
+++ /dev/null
@@ -1 +0,0 @@
-x
diff --git "a/caf\303\251" "b/caf\303\251"
--- "a/caf\303\251"
+++ "b/caf\303\251"
@@ -1 +1 @@
-a
+b
`)
	before := map[string]string{"f": "0444 one\ntwo\nthree\n", "old": "0755/", "old/gone": "0644 x\n", "café": "0600 a\n"}
	node.Seed(before)
	node.Apply("changed x")
	node.ExpectFiles(map[string]string{"f": "0444 one\n{{ word }}\nthree\n", "bin": "0755/", "bin/run": "0755 true\n", "café": "0600 b\n"})
	statetest.Undo(t, node, report.NodeRolledBack)
	node.ExpectFiles(before)
	node.Converges()
}

func TestAPatchThatAppliesInPartChangesNothing(t *testing.T) {
	node := statetest.New(t, "x: {file.patch: [name: $DIR, source: 'salt://p', strip: 1]}")
	node.Put("p", secondLine+"--- a/g\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n")
	node.Seed(map[string]string{"f": "0644 one\ntwo\nthree\n", "g": "0644 b\n"})
	node.Refuses("does not apply")
	node.Put("main.sls", "x: {file.patch: [name: $DIR, source: 'salt://p', strip: 1, reject_file: $DIR/rejects]}")
	node.Apply("failed x")
	if files := node.Files(); !strings.Contains(files["rejects"], "-a\n+b\n") || files["f"] != "0644 one\ntwo\nthree\n" {
		t.Errorf("got %q", files)
	}
}

func TestPatchRefuses(t *testing.T) {
	for arguments, want := range map[string]string{
		"name: $DIR/none, source: 'salt://p'":             "does not exist",
		"name: $DIR/f, source: 'salt://p', options: -o x": "-o is not supported",
		"name: $DIR/f, source: 'salt://p', options: -p":   "needs a number",
		"name: $DIR/f, source: 'salt://main.sls'":         "garbage",
		"name: $DIR/f, source: 'salt://empty'":            "is empty",
		"name: $DIR/d, source: 'salt://above'":            "does not apply",
	} {
		node := statetest.New(t, "x: {file.patch: ["+arguments+"]}")
		node.Put("p", secondLine)
		node.Put("empty", "\n")
		node.Put("above", strings.NewReplacer("a/f", "../f", "b/f", "../f").Replace(secondLine))
		node.Seed(map[string]string{"f": "0644 one\ntwo\nthree\n", "d": "0755/"})
		node.Refuses(want)
	}
}

func TestAnyPatchIsAppliedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(19, 3))
	for range 30 {
		var lines []string
		for i := range 1 + random.IntN(12) {
			lines = append(lines, fmt.Sprintln("line", i))
		}
		at := random.IntN(len(lines))
		edited := slices.Replace(slices.Clone(lines), at, at+random.IntN(2), []string{"new\n", "newer\n"}[:random.IntN(3)]...)
		before, after := strings.Join(lines, ""), strings.Join(edited, "")
		if before == after || after == "" {
			continue
		}
		diff, err := udiff.ToUnified("f", "f", before, udiff.Lines(before, after), 1+random.IntN(3))
		if err != nil {
			t.Fatal(err)
		}
		node := statetest.New(t, "x: {file.patch: [name: $DIR/f, source: 'salt://p']}")
		node.Put("p", diff)
		node.Seed(map[string]string{"f": "0644 " + before})
		node.Converges()
		node.ExpectFiles(map[string]string{"f": "0644 " + after})
	}
}

func TestAPatchWithNoContextIsAppliedOnce(t *testing.T) {
	for diff, after := range map[string]string{"@@ -1,0 +2 @@\n+new\n": "a\nnew\nb\n", "@@ -1 +0,0 @@\n-a\n": "b\n"} {
		node := statetest.New(t, "x: {file.patch: [name: $DIR/f, source: 'salt://p']}")
		node.Put("p", "--- f\n+++ f\n"+diff)
		node.Seed(map[string]string{"f": "0644 a\nb\n"})
		node.Converges()
		node.ExpectFiles(map[string]string{"f": "0644 " + after})
	}
}
