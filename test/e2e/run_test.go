package e2e

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/harness"
	"kmaster/test/must"
)

const deployWorkflow = `
database:
  salt.state: [tgt: db1, sls: note, pillar: {note: "{{ pillar['version'] }}"}]
"<web>":
  salt.function: [name: cmd.run, tgt: 'w*', batch: 1, arg: ['while [ -e $DIR/hold ]; do sleep 0.05; done; [ ! -e $DIR/bad ]'], require: [database]]
page:
  test.show_notification: [text: web failed, onfail: ["<web>"]]
last:
  test.nop: [require: ["<web>"]]
`

type workflowReport struct {
	report.Workflow
	Steps []struct {
		report.Step
		Nodes map[string]report.Node `json:"nodes"`
	} `json:"steps"`
}

func expectSteps(t *testing.T, result harness.Result, want string) (r workflowReport) {
	t.Helper()
	result.Decode(&r)
	var statuses []string
	for _, step := range r.Steps {
		statuses = append(statuses, string(step.Status))
	}
	must.Equal(t, "the steps", strings.Join(statuses, " "), want)
	return r
}

func writeDeploy(c *harness.Cluster) {
	c.Write("top.sls.yaml", "base: {db1: [main]}") // a call needs no states
	c.Write("states/deploy.sls", deployWorkflow)
	c.Write("states/note.sls", "$DIR/note: {file.managed: [contents: '{{ pillar.note }}']}")
}

func TestRunReportsAWorkflowInEveryFormat(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	minions := converge(c, "db1", "w1")
	writeDeploy(c)
	c.Kmaster("apply", "deploy").Expect(1, "use `kmaster run deploy`")
	c.Kmaster("run", "main").Expect(1, "use `kmaster apply main`")
	c.Kmaster("run", "deploy", "--set", "version=1", "--set", "versionn=2").Expect(1, `does not read the --set key "versionn"`)
	c.Kmaster("__complete", "run", "").Expect(0, "deploy\n:")

	expectSteps(t, c.Kmaster("run", "deploy", "--set", "version=v1", "--dry-run", "--exit-code", "-o", "json").Expect(2), "changed unknown unknown ok")
	must.Equal(t, "the dry run wrote", c.Exists("note"), false)
	c.Kmaster("run", "deploy", "--set", "version=v1").Expect(0, "1. database: salt.state note on db1 (1 node)", "Step 2 of 4: <web>", "+v1", "4 steps: 2 ok, 2 changed.")
	must.Equal(t, "the note", c.Read("note"), "v1\n")

	c.Write("bad", "")
	r := expectSteps(t, c.Kmaster("run", "deploy", "--set", "version=v1", "-o", "json").Expect(1), "ok failed ok blocked")
	must.Equal(t, "the failed node", r.Steps[1].Nodes["w1"].Status, report.NodeFailed)
	c.Kmaster("jobs", "show", r.Steps[0].Job, "-o", "json").Expect(0).Report("db1=ok")
	c.Kmaster("jobs").Expect(0, r.ID, "workflow deploy")
	c.Kmaster("jobs", "watch", r.ID).Expect(1, "web failed")
	c.Kmaster("jobs", "show", r.ID, "-o", "markdown").Expect(0, "### Step 2, `<web>`: failed")
	page := c.Kmaster("jobs", "show", r.ID, "-o", "html").Expect(0, "2. &lt;web&gt;").Stdout
	must.Equal(t, "an ID is markup", strings.Contains(page, "<web>"), false)
	must.Succeed(t,
		xml.Unmarshal([]byte(c.Kmaster("jobs", "show", r.ID, "-o", "junit").Expect(0, `<testsuite name="deploy" tests="4" failures="1"`).Stdout), new(struct{})),
		json.Unmarshal([]byte(c.Kmaster("jobs", "show", r.ID, "-o", "salt").Expect(0, "salt_|-database_|-database_|-state", `"retcode": 1`).Stdout), new(any)))

	minions["w1"].Kill()
	c.AwaitOnline("w1", false)
	c.Kmaster("run", "deploy", "--set", "version=v1", "--wait", "2s").Expect(3, "w1: unreachable")
}

func TestRunFollowsAWorkflowAcrossAFailover(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	converge(c, "db1", "w1", "w2")
	writeDeploy(c)
	c.Write("hold", "")
	run := c.Start("kmaster", "run", "deploy", "--set", "version=v1", "-o", "json")
	run.Await("Step 2 of 4")
	_, id, _ := strings.Cut(run.Output(), "Workflow ")
	id, _, _ = strings.Cut(id, " ")
	c.Kmaster("jobs", "pause", id).Expect(0, "Workflow "+id+" is paused")
	c.Leader().Kill()
	c.Kmaster("jobs", "resume", id).Expect(0)
	must.Succeed(t, os.Remove(c.Path("hold")))
	r := expectSteps(t, run.Wait().Expect(0), "changed changed ok ok")
	must.Equal(t, "nodes of the second step", len(r.Steps[1].Nodes), 2)
}
