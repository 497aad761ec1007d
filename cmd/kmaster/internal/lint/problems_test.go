package lint

import (
	"strings"
	"testing"
)

func TestAnotherEnvironmentIsListedAsNotSupported(t *testing.T) {
	for _, files := range []string{
		"-- states/top.sls --\nprod: {'*': [a]}\n-- states/a.sls --\na: test.nop\n",
		"-- states/top.sls --\nbase: {'*': [prod: a]}\n-- states/a.sls --\na: test.nop\n",
		"-- states/a.sls --\ninclude: [prod: b]\n",
	} {
		enter(t, files, asIs)
		out, _ := lint(t)
		if _, summary, _ := strings.Cut(out, "Not supported:"); !strings.Contains(summary, "the environment prod") {
			t.Error(out)
		}
	}
}
