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

// findingsOf lints a tree, and returns a line for each finding that is more than a note.
func findingsOf(t *testing.T, files string) string {
	t.Helper()
	enter(t, files, asIs)
	out, _ := lint(t, "-o", "json")
	var lines []string
	for _, f := range decode[Report](t, out).Findings {
		if f.Severity != Note {
			lines = append(lines, f.Rule+" | "+f.Message+" | "+f.Fix)
		}
	}
	return strings.Join(lines, "\n")
}

func TestAHintBecomesTheFix(t *testing.T) {
	const (
		a      = "-- states/a.sls --\n"
		top    = a + "a: test.nop\n-- states/top.sls --\n"
		secret = "-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\npw: !secret hunter2x\n"
	)
	for files, want := range map[string]string{
		a + "a: file.manged\n":                                            " is not supported | Did you mean file.managed?",
		a + "/a: {file.managed: [contnts: x]}\n":                          " no argument contnts | Did you mean contents?",
		a + "{{ salt['pilar.get']('a') }}\n":                              ` | Did you mean "pillar.get"?`,
		a + "{{ salt['pillar.get']('a', defaalt=1) }}\n":                  `'defaalt' | Did you mean "default"?`,
		a + "include: [othre]\n-- states/other.sls --\n":                  `"othre" | Did you mean "other"?`,
		top + "base: {'*': [{match: grian}, a]}\n":                        `"grian" | Did you mean "grain"?`,
		top + "base: {'S@10.0.0.1/8': [a]}\n":                             " host bits set | Did you mean 10.0.0.0/8?",
		a + "a: test.nop\n-- pillar/p.sls --\n":                           " has no top.sls | Add one that selects it.",
		secret + a + "{{ salt['cmd.run']('echo ' ~ pillar.pw|upper) }}\n": ` can answer this | Add to the list in the --calls file: {"fun": "cmd.run"`,
	} {
		if got := findingsOf(t, files); !strings.Contains(got, want) || strings.Contains(strings.ToLower(got), "hunter") {
			t.Errorf("%sgives %s\nwant %s", files, got, want)
		}
	}
}

func TestATemplatesOwnWordsDecideNothing(t *testing.T) {
	for _, text := range []string{"no port; did you mean 80?", "no key; add one to the pillar", "the environment x is wrong; there is only base"} {
		got := findingsOf(t, "-- states/a.sls --\n{{ raise('"+text+"') }}\n")
		if !strings.HasPrefix(got, renderError.name) || !strings.HasSuffix(got, text+" | "+renderError.fix) {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestStatesForOtherNodesMayNameDataThatNoProfileHas(t *testing.T) {
	const top = "-- states/top.sls --\nbase: {other: [a]}\n-- states/a.sls --\n"
	for state, want := range map[string]string{
		"file.managed: [contents_pillar: key]":                    "",
		"file.managed: [contents_grains: key]":                    "",
		"file.serialize: [dataset_pillar: key, serializer: json]": "",
		"file.managed: [contents: a, contents_pillar: key]":       "give only one of",
	} {
		if got := findingsOf(t, top+"/f: {"+state+"}\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gives %q, want %q", state, got, want)
		}
	}
}
