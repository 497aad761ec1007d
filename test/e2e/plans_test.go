package e2e

import (
	"strings"
	"testing"

	"kmaster/test/harness"
)

func TestASavedPlanIsAppliedAsReviewedOrNotAtAll(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("a")
	c.Join("b")
	c.Write("pillar/top.sls", "base: {}\n")
	c.States(`
conf: {file.managed: [name: '` + c.Path("{{ grains.id }}.conf") + `', contents: 'port {{ pillar.port }}']}
private: {file.managed: [name: '` + c.Path("{{ grains.id }}.key") + `', contents_pillar: password, mode: '0600']}`)
	c.Kmaster("apply", "--dry-run", "--save-plan", "plan.json").Expect(1, "no plan was saved")
	c.Kmaster("apply", "--plan", "plan.json").Expect(1, "no such file")
	c.Kmaster("apply", "--save-plan", "plan.json").Expect(1, "needs --dry-run")
	c.Kmaster("apply", "--dry-run", "--save-plan", "plan.json", "--exit-code", "--set", "port=80", "--set", "password=hunter2").Expect(2, "Saved the plan for 2 nodes")
	saved := c.Read("plan.json")
	if !strings.Contains(saved, `"+port 80"`) || !strings.Contains(saved, `"password"`) || strings.Contains(saved, "hunter2") {
		t.Fatal(saved)
	}

	c.States("not: [the plan")
	c.Join("late")
	for _, flags := range []string{"main", "--target a", "--set port=81", "--prune", "--tree ."} {
		c.Kmaster(append([]string{"apply", "--plan", "plan.json"}, strings.Fields(flags)...)...).Expect(1, "is fixed by the plan")
	}
	c.Kmaster("apply", "--plan", "").Expect(1, "is empty")
	c.Write("edited.json", strings.Replace(saved, "+port 80", "+port 81", 1))
	c.Kmaster("apply", "--plan", "edited.json").Expect(1, "has been edited or damaged")
	c.Kmaster("users", "add", "web", "--role", "operator", "--target", "a").Expect(0)
	c.Kmaster("apply", "--plan", "plan.json", "--config", "web.yaml").Expect(1, "a limited operator sees nobody else's")
	c.Kmaster("apply", "--plan", "plan.json", "--dry-run").Expect(0, "Leaving out 1 node", "late")

	c.Write("b.conf", "by hand\n")
	c.Kmaster("apply", "--plan", "plan.json", "--batch", "1", "--max-failures", "1").Expect(1, "nothing was changed", "its file has been changed since", "-by hand")
	if c.Read("a.conf") != "port 80\n" || c.Read("a.key") != "hunter2\n" || c.Read("b.conf") != "by hand\n" || c.Exists("b.key") || c.Exists("late.conf") {
		t.Errorf("a has %q and b has %q", c.Read("a.conf"), c.Read("b.conf"))
	}
	c.Kmaster("audit").Expect(0, "--plan ")
}

func TestAGuardThatReadsAnEarlierStatesFileIsUnknownAndAskedAgain(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("a")
	c.Write("flag", "no\n")
	c.States(strings.ReplaceAll(`
flag: {file.managed: [name: $DIR/flag, contents: 'yes']}
wanted: {cmd.run: [name: touch $DIR/wanted, onlyif: grep -q yes $DIR/flag]}
unwanted: {cmd.run: [name: touch $DIR/unwanted, unless: grep -q yes $DIR/flag]}`, "$DIR", c.Dir))
	c.Kmaster("apply", "--dry-run", "--save-plan", "plan.json").Expect(0, "2 unknown")
	c.Kmaster("apply", "--plan", "plan.json").Expect(0, "2 changed, 1 unchanged")
	if !c.Exists("wanted") || c.Exists("unwanted") {
		t.Error("the guards were not asked again")
	}
}

func TestADroppedFileIsListedAndPrunedOnlyOnRequestAndIfUnmodified(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("a")
	manage := func(names ...string) {
		var sls strings.Builder
		for _, name := range names {
			sls.WriteString(c.Path(name) + ": {file.managed: [contents: x]}\n")
		}
		c.States(sls.String())
	}
	manage("kept", "dropped", "edited")
	c.Kmaster("apply").Expect(0)
	manage("kept")
	c.Write("edited", "mine\n")
	c.Kmaster("apply", "--exit-code").Expect(0, "orphan: "+c.Path("dropped"), "--prune keeps it: its content has been modified")
	c.Kmaster("apply", "main", "--prune").Expect(1, "--prune")
	c.Kmaster("apply", "--prune", "--dry-run", "--save-plan", "plan.json", "--exit-code").Expect(2, "orphan.pruned")
	if !c.Exists("dropped") {
		t.Fatal("it is gone too early")
	}
	c.Kmaster("apply", "--plan", "plan.json", "-o", "json").Expect(0, `"pruned": true`)
	if c.Exists("dropped") || c.Read("edited") != "mine\n" || !c.Exists("kept") {
		t.Error("the wrong files are left")
	}
}
