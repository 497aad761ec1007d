package doc

import (
	"os"
	"strings"
	"testing"
)

func doc(args ...string) (string, error) {
	var out strings.Builder
	cmd := Command()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.Execute()
	return out.String(), err
}

func TestThePageInTheDocsIsCurrent(t *testing.T) {
	want, err := doc("-o", "markdown")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../../../../docs/states.md"); err != nil || string(got) != want {
		t.Errorf("docs/states.md is stale; run make generate (%v)", err)
	}
}

func TestEverythingIsDescribedOnce(t *testing.T) {
	for _, f := range Functions() {
		if !strings.HasSuffix(f.Summary, ".") {
			t.Errorf("%s: the summary is not a sentence: %q", f.Name, f.Summary)
		}
		seen := map[string]bool{}
		for _, a := range f.Arguments {
			if !strings.HasSuffix(a.Doc, ".") || seen[a.Name] {
				t.Errorf("%s: %s is declared twice, or its doc is not a sentence: %q", f.Name, a.Name, a.Doc)
			}
			seen[a.Name] = true
		}
	}
}

func TestTopics(t *testing.T) {
	for topic, want := range map[string]string{
		"File.Managed": "show_changes, show_diff", "cmd": "cmd.script", "file.manage": "did you mean",
	} {
		if out, _ := doc(topic); !strings.Contains(out, want) {
			t.Errorf("%s: no %q in\n%s", topic, want, out)
		}
	}
}
