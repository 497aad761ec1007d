package lint

import (
	"strings"
	"testing"
)

func TestEverySARIFResultHasALocation(t *testing.T) {
	enter(t, "-- states/top.sls --\nbase: {'*': [a]}\n-- states/a.sls --\na: test.nop\n", asIs)
	out, _ := lint(t, "absent", "-o", "sarif")
	results := decode[sarifLog](t, out).Runs[0].Results
	if len(results) != 1 || len(results[0].Locations) != 1 || results[0].Locations[0].Physical.Artifact.URI != "states/top.sls" {
		t.Error(out)
	}
}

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
