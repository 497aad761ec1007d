package doc

import (
	"strings"
	"testing"
)

func TestATemplateFunctionShowsWhatItRefusesAndWhatHasNoEffect(t *testing.T) {
	var page strings.Builder
	if err := writeTemplateFunctions(&page, "cmd.run", "text"); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"cmd.run(cmd, cwd, ", "Not supported: template, saltenv (other than base)", "password has no effect. Salt uses"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("want %q in\n%s", want, page.String())
		}
	}
}
