package planfile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/report"
)

func record(head func(Head) error, node func(string, report.Node) error) error {
	changed := report.Node{States: []report.State{
		{ID: "same", Status: report.OK},
		{ID: "motd", Status: report.Changed, Fingerprint: "ab.cd", Changes: report.Changes{"diff": "-old\n+new <b>\r\n", "size": 1e21}},
	}}
	if err := head(Head{Cluster: "c", Job: "j", Revision: "r", Created: time.Unix(1, 5).UTC()}); err != nil {
		return err
	}
	if err := node("a", changed); err != nil {
		return err
	}
	return node("b", report.Node{})
}

func saved(t *testing.T) (path, text string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "plan.json")
	err := Write(path, record)
	data, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return path, string(data)
}

func verify(t *testing.T, path, text string) error {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := Read(path)
	if err != nil {
		return err
	}
	return file.Verify(record)
}

func TestAPlanMayBeSavedAgainInAnyLayout(t *testing.T) {
	path, text := saved(t)
	var parsed any
	if err := json.Unmarshal([]byte(text), &parsed); err != nil || !strings.Contains(text, "\"-old\",\n") || strings.Contains(text, "same") {
		t.Fatalf("%v:\n%s", err, text)
	}
	sorted, _ := json.Marshal(parsed)
	for _, variant := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "  ", "\t"), string(sorted)} {
		if err := verify(t, path, variant); err != nil {
			t.Errorf("%v:\n%s", err, variant)
		}
	}
}

func TestAnEditedPlanIsRefused(t *testing.T) {
	path, text := saved(t)
	for _, c := range []struct{ old, edited, want string }{
		{"+new", "+fine", "its changes for a are not those of the dry run j"},
		{`"ab.cd"`, `""`, "its changes for a"},
		{`"prune": false`, `"prune": true`, `its "prune" is not`},
		{`"prune": false,`, ``, `its "prune" is not`},
		{`"prune": false`, `"prune": false, "approved": null`, `its "approved" is not`},
		{`"revision": "r"`, `"Revision": "x", "revision": "r"`, `its "Revision" is not`},
		{`"id": "motd"`, `"id": "decoy", "id": "motd"`, `the key "id" is repeated`},
		{`"b": {`, `"c": {`, "it lacks the node b"},
		{`"b": {`, `"c": {}, "b": {`, `the node "c" was not in the dry run`},
		{`"version": 1`, `"version": 2`, "upgrade kmaster"},
		{`"version": 1`, `"version": 1, "deep": ` + strings.Repeat("[", 1<<20), "nesting limit"},
		{text, text + text, "more after its end"},
		{text, "{}", "is not a plan"},
	} {
		if err := verify(t, path, strings.Replace(text, c.old, c.edited, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: %v, want %q", c.edited, err, c.want)
		}
	}
	for end := 0; end < len(text)-1; end += 7 {
		if verify(t, path, text[:end]) == nil {
			t.Fatalf("the first %d bytes pass", end)
		}
	}
}

func TestAPlanThatBreaksOffLeavesTheOldFile(t *testing.T) {
	path, text := saved(t)
	broken := errors.New("no master")
	err := Write(path, func(head func(Head) error, node func(string, report.Node) error) error {
		return errors.Join(record(head, node), broken)
	})
	data, _ := os.ReadFile(path)
	if others, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, broken) || string(data) != text || len(others) != 1 {
		t.Errorf("%v, %v:\n%s", err, others, data)
	}
}
