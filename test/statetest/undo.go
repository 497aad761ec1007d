package statetest

import (
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/minion/converge"
)

// UndoableJob is the ID under which Undoable's applies are recorded.
const UndoableJob = "0123456789ab"

// Undoable is New for a node whose applies can be undone.
func Undoable(t testing.TB, main string) *Node {
	node := New(t, main)
	node.Job.Undoable = UndoableJob
	return node
}

// Undo takes back the last apply, and checks the status and that the result has each of the texts.
func Undo(t testing.TB, node *Node, want report.NodeStatus, texts ...string) report.Node {
	t.Helper()
	result := converge.Undo(t.Context(), node.Job, report.Node{})
	said := Describe(result)
	if result.Status != want || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, node.Expand(text)) }) {
		t.Fatalf("the undo is %s, want %s with %q\n%s", result.Status, want, texts, said)
	}
	return result
}
