package lint

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

const awkward = `-- .git/HEAD --
-- deploy/a, b:%/top.sls.yaml --
matrix: {roles: {web: , db: }}
base: {'*': [a], 'role:db': [b]}
-- deploy/a, b:%/states/a.sls --
"100%0A\n::error::\e[2J [x](y)": {test.nop: [require: ["100%0A*"]]}
-- deploy/a, b:%/states/b.sls --
one: lvm.present
two: lvm.present
`

func TestText(t *testing.T) {
	enter(t, awkward, asIs)
	t.Chdir("deploy/a, b:%")
	out, _ := lint(t)
	for _, want := range []string{
		"[cycle]\n    on: every profile\n    fix: Remove",
		"states/b.sls:2: error: the state function lvm.present is not supported [unsupported-state]\n    on: db\n",
		"\nNot supported: 1 state function: lvm.present (2)\nChecked 2 SLS files on 2 profiles: 3 errors, 0 warnings.\n",
	} {
		if !strings.Contains(out, want) || strings.Contains(out, "\x1b") {
			t.Errorf("want %q and no escape in\n%s", want, out)
		}
	}
}

func TestCIPathsStartAtTheCheckout(t *testing.T) {
	enter(t, awkward, asIs)
	t.Chdir("deploy")
	out, _ := lint(t, "--tree", "a, b:%", "-o", "github")
	want := "::error file=deploy/a%2C b%3A%25/states/a.sls,line=1,title=cycle::recursive requisite: 100%250A"
	if !strings.HasPrefix(out, want) || strings.Count("\n"+out, "\n::") != 3 || !strings.Contains(out, "%0AOn: db%0AFix: ") {
		t.Errorf("want 3 commands, the first starting %s, in\n%s", want, out)
	}

	out, _ = lint(t, "--tree", "a, b:%", "-o", "sarif")
	log := decode[sarifLog](t, out)
	result := log.Runs[0].Results[2]
	place := result.Locations[0].Physical
	if log.Version != "2.1.0" || log.Runs[0].Tool.Driver.Rules[result.RuleIndex].ID != "unsupported-state" ||
		place.Artifact.URI != "deploy/a,%20b:%25/states/b.sls" || place.Region.Line != 2 || strings.Contains(out, "x](y") {
		t.Errorf("got %s", out)
	}

	out, _ = lint(t, "--tree", "a, b:%", "-o", "gitlab")
	issues := decode[[]codeQualityIssue](t, out)
	if issues[1].Location.Path != "deploy/a, b:%/states/b.sls" || issues[1].Fingerprint == issues[2].Fingerprint {
		t.Errorf("got %s", out)
	}
}

// Whatever digits are typed, either a template prints them back or the line is reported.
func TestNumbersSurviveOrAreReported(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	typed := make([]string, 500)
	archive := "-- states/a.sls --\n-- pillar.yaml --\n"
	for i := range typed {
		typed[i] = fmt.Sprint(random.IntN(30))
		if joint := []string{"", ".", ":"}[random.IntN(3)]; joint != "" {
			typed[i] += joint + fmt.Sprint(random.IntN(70))
		} else if random.IntN(2) == 0 {
			typed[i] = "0" + typed[i]
		}
		archive += fmt.Sprintf("key%d: %s\n", i, typed[i])
	}
	enter(t, archive, asIs)
	out, _ := lint(t, "--pillar", "pillar.yaml", "-o", "json")
	reported := map[int]bool{}
	for _, f := range decode[Report](t, out).Findings {
		reported[f.Line-1] = true
	}
	for i, text := range typed {
		if printed := value.Str(codec.YAMLScalar(text)); (printed != text) != reported[i] {
			t.Errorf("%s prints as %s; reported: %v", text, printed, reported[i])
		}
	}
}

func TestEverySARIFResultHasALocation(t *testing.T) {
	enter(t, "-- states/top.sls --\nbase: {'*': [a]}\n-- states/a.sls --\na: test.nop\n", asIs)
	out, _ := lint(t, "absent", "-o", "sarif")
	results := decode[sarifLog](t, out).Runs[0].Results
	if len(results) != 1 || len(results[0].Locations) != 1 || results[0].Locations[0].Physical.Artifact.URI != "states/top.sls" {
		t.Error(out)
	}
}
