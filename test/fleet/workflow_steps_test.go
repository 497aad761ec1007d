package fleet

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

// workflowUser calls the API for workflows as one user.
type workflowUser struct {
	pb.OperatorServiceClient
	c *cluster
}

func (c *cluster) callersOf(master *server.Server) *mastertest.Master {
	return &mastertest.Master{Server: master, Authority: master.CAs().Issuer, T: c.t, Ctx: c.ctx}
}

func (c *cluster) workflowAdmin(master *server.Server) workflowUser {
	m := c.callersOf(master)
	return workflowUser{pb.NewOperatorServiceClient(m.Dial(m.Admin())), c}
}

func (c *cluster) addWorkflowUser(name, role, target string) workflowUser {
	m := c.callersOf(c.master)
	return workflowUser{pb.NewOperatorServiceClient(m.Dial(m.AddUser(name, role, target))), c}
}

// withWorkflow is a tree with a workflow named ops, and a state that writes the pillar's note.
func withWorkflow(text string) files {
	return files{
		"top.sls.yaml":    "base:\n  '*': [note]\n",
		"states/note.sls": "/note: {file.managed: [contents: '{{ pillar.get('note', 'none') }}']}\n",
		"states/ops.sls":  text,
	}
}

func opsSpec(revision string, set ...string) *pb.WorkflowSpec {
	return &pb.WorkflowSpec{Revision: revision, Sls: "ops", Set: set, Wait: durationpb.New(must.Patience)}
}

func (u workflowUser) try(spec *pb.WorkflowSpec) (*pb.SubmitWorkflowResponse, error) {
	return u.SubmitWorkflow(u.c.ctx, &pb.SubmitWorkflowRequest{Id: pki.NewID(), Spec: spec})
}

func (u workflowUser) start(spec *pb.WorkflowSpec) string {
	u.c.t.Helper()
	response, err := u.try(spec)
	if err != nil || response.Workflow == nil {
		u.c.t.Fatal(err, response.GetErrors())
	}
	return response.Workflow.Id
}

// want waits for a workflow's end, and checks its status and those of its steps.
func (u workflowUser) want(id, want string) (w *pb.Workflow) {
	u.c.t.Helper()
	must.EventuallySucceed(u.c.t, "the workflow ends", func() error {
		stream, err := u.WatchWorkflow(u.c.ctx, &pb.WatchWorkflowRequest{Id: id})
		for err == nil && w.GetFinished() == nil {
			var response *pb.WatchWorkflowResponse
			response, err = stream.Recv()
			w = response.GetWorkflow()
		}
		return err
	})
	got := w.Status
	for _, step := range w.Steps {
		got += " " + step.Id + "=" + step.Status
	}
	if got != want {
		u.c.t.Fatalf("got %s, want %s: %v", got, want, w)
	}
	return w
}

func commandStep(id, target, script string) string {
	return fmt.Sprintf("%s: {salt.function: [name: cmd.run, tgt: '%s', arg: [%q]]}\n", id, target, script)
}

func (g gate) step(id string) string {
	return commandStep(id, "a", fmt.Sprintf("echo %s >>%s; until [ -e %s ]; do sleep 0.02; done", id, g.log, g.open))
}

func (g gate) awaitLog(t *testing.T, want string) {
	t.Helper()
	must.Eventually(t, "the log is "+want, func() bool { return contents(g.log) == want })
}

func TestAWorkflowAppliesStatesStepByStepAndSealsItsValues(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b, admin := c.staged("a"), c.staged("b"), c.workflowAdmin(c.master)
	c.newNode("live").start()
	revision := c.upload(withWorkflow(`
first: {salt.state: [tgt: a, sls: note, pillar: {note: '{{ pillar.word }}', unread: 1}]}
nobody: {salt.state: [tgt: 'z*', sls: note]}
optional: {salt.state: [tgt: 'z*', sls: note, expect_minions: False]}
blocked: {salt.state: [tgt: b, sls: note, require: [nobody]]}
one: {salt.state: [tgt: 'L@a,b', sls: note, subset: 1, test: True, onfail: [nobody]]}
echo: {salt.function: [name: test.echo, tgt: live, arg: ['{{ pillar.word }}'], onchanges: [first]]}
`))
	spec := opsSpec(revision, "word=swordfish")
	preview := must.Get(admin.PreviewWorkflow(c.ctx, &pb.PreviewWorkflowRequest{Spec: spec})).Workflow
	if preview.Steps[0].Nodes["pending"] != 1 || !strings.Contains(preview.Steps[1].Comment, "no node matched") || preview.Steps[2].Comment != "" {
		t.Errorf("the preview: %v", preview)
	}

	spec.DryRun = true
	admin.want(admin.start(spec), "failed first=changed nobody=failed optional=ok blocked=blocked one=changed echo=unknown")
	must.Equal(t, "the note after the dry run", a.file("note"), "")

	spec.DryRun = false
	w := admin.want(admin.start(spec), "failed first=changed nobody=failed optional=ok blocked=blocked one=changed echo=changed")
	must.Equal(t, "the notes", a.file("note")+b.file("note"), "swordfish\n")
	c.show(w.Steps[4].Job).want(t, statuses{"a": "changed"})
	must.Equal(t, "the answer", string(c.show(w.Steps[5].Job).nodes["live"].Return), `"swordfish"`)
	if holds(filepath.Join(c.config.DataDir, "raft"), "swordfish") {
		t.Error("a --set value is in the Raft log")
	}

	must.Get(admin.SubmitWorkflow(c.ctx, &pb.SubmitWorkflowRequest{Id: w.Id, Spec: spec}))
	_, err := admin.SubmitWorkflow(c.ctx, &pb.SubmitWorkflowRequest{Id: w.Id, Spec: opsSpec(revision, "word=other")})
	must.FailWith(t, err, "another job has the ID")
	must.Equal(t, "workflows", len(must.Get(admin.ListJobs(c.ctx, &pb.ListJobsRequest{})).Workflows), 2)
}

func TestTextsMadeFromSetReachReportsButNotTheRaftLogOrEvents(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("a")
	admin := c.workflowAdmin(c.master)
	spec := opsSpec(c.upload(withWorkflow(`
put-{{ pillar.word }}: {salt.state: [tgt: a, sls: note]}
tell: {test.show_notification: [name: 'a {{ pillar.word }}', text: '#1 is {{ pillar.word }}']}
fail-{{ pillar.word | upper }}: {test.fail_without_changes: [comment: 'no {{ pillar.word }}']}
next: {test.nop: [require: ['fail-{{ pillar.word | upper }}']]}
`)), "word=swordfish")
	must.Equal(t, "the preview", must.Get(admin.PreviewWorkflow(c.ctx, &pb.PreviewWorkflowRequest{Spec: spec})).Workflow.Steps[0].Id, "put-swordfish")
	w := admin.want(admin.start(spec), "failed put-swordfish=changed tell=ok fail-SWORDFISH=failed next=blocked")
	must.Equal(t, "the texts", strings.Join([]string{w.Steps[1].Name, w.Steps[1].Comment, w.Steps[2].Comment, w.Steps[3].Comment}, "|"),
		"a swordfish|#1 is swordfish|no swordfish|One or more requisite failed: fail-SWORDFISH")
	// Events are made from the log.
	if log := filepath.Join(c.config.DataDir, "raft"); holds(log, "swordfish") || holds(log, "SWORDFISH") {
		t.Error("a --set value is in the Raft log")
	}
	stored := c.master.Store.Workflow(w.Id)
	must.Equal(t, "the IDs that events have", stored.Steps[0].Id+" "+stored.Steps[1].Id, "#1 tell")
}

func TestASteeredWorkflowSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	c, g := newCluster(t), newGate(t)
	c.newNode("a").start()
	admin := c.workflowAdmin(c.master)
	id := admin.start(opsSpec(c.upload(withWorkflow(g.step("one") + g.step("two")))))
	g.awaitLog(t, "one\n")
	must.Get(c.Steer(c.ctx, id, client.Pause))
	must.Equal(t, "the step", must.Get(c.ShowWorkflow(c.ctx, id)).Steps[0].Comment, "paused until `kmaster jobs resume "+id+"`")
	must.Equal(t, "the position", must.Get(c.Steer(c.ctx, id, client.Cancel)).Position, "cancelled, and waiting for the nodes that have started at step 1 of 2 (one)")
	g.release(t)
	admin.want(id, "cancelled one=changed two=skipped")
}

func TestAFunctionFailsItsStepByItsExitCodeOrByReturningFalse(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.newNode("a").start()
	admin := c.workflowAdmin(c.master)
	revision := c.upload(withWorkflow(commandStep("exit", "a", "exit 3") + `
absent: {salt.function: [name: file.file_exists, tgt: a, arg: [/no/such/file]]}
wait: {salt.wait_for_event: [name: never, id_list: [a], timeout: 1]}
`))
	admin.want(admin.start(opsSpec(revision)), "failed exit=failed absent=failed wait=failed")
}

func TestAWaitSeesWhatTheStepBeforeItCaused(t *testing.T) {
	t.Parallel()
	c, g := newCluster(t), newGate(t)
	c.newNode("a").start()
	b, admin := c.newNode("b").start(), c.workflowAdmin(c.master)
	id := admin.start(opsSpec(c.upload(withWorkflow(`
send: {salt.function: [name: event.send, tgt: a, arg: [app/ready]]}
sent: {salt.wait_for_event: [name: 'app/*', id_list: [a]]}
` + g.step("restart") + `
back: {salt.wait_for_event: [name: 'salt/minion/*/start', id_list: [b]]}
`))))
	g.awaitLog(t, "restart\n")
	b.stop()
	b.start()
	g.release(t)
	admin.want(id, "succeeded send=changed sent=changed restart=changed back=changed")
}

func TestAWorkflowOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	c, g := newCluster(t), newGate(t)
	masters := c.growMasters()
	n := c.newNode("a")
	n.Masters = []string{masters[0].Address(), masters[1].Address(), masters[2].Address()}
	n.start()
	text, log, want := g.step("s0"), "s0\n", "succeeded s0=changed"
	for i := 1; i < 8; i++ {
		id := fmt.Sprint("s", i)
		text, log, want = text+commandStep(id, "a", "echo "+id+" >>"+g.log), log+id+"\n", want+" "+id+"=changed"
	}
	id := c.workflowAdmin(c.master).start(opsSpec(c.upload(withWorkflow(text))))
	g.awaitLog(t, "s0\n")
	at := slices.IndexFunc(masters, func(m *server.Server) bool { return m.Store.ID == m.Store.Leader() })
	g.release(t)
	must.Succeed(t, masters[max(at, 0)].Close())
	c.workflowAdmin(masters[(max(at, 0)+1)%3]).want(id, want)
	must.Equal(t, "what ran", contents(g.log), log)
}

func TestEachStepHasTheRightsThatItsUserHasThen(t *testing.T) {
	t.Parallel()
	c, g := newCluster(t), newGate(t)
	c.newNode("a").start()
	admin, olga := c.workflowAdmin(c.master), c.addWorkflowUser("olga", "operator", "")
	id := olga.start(opsSpec(c.upload(withWorkflow(g.step("one") + g.step("two")))))
	g.awaitLog(t, "one\n")
	must.Get(c.callersOf(c.master).Users().RemoveUser(c.ctx, &pb.RemoveUserRequest{Name: "olga", Request: pki.NewID()}))
	c.addWorkflowUser("olga", "operator", "")
	g.release(t)
	must.Equal(t, "the comment", admin.want(id, "failed one=changed two=failed").Steps[1].Comment, "the user olga was removed")
	must.Equal(t, "what ran", contents(g.log), "one\n")
}

func TestALimitedOperatorRunsAndSeesOnlyTheirOwnWorkflows(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("a")
	c.staged("b")
	admin, lim, viewer := c.workflowAdmin(c.master), c.addWorkflowUser("lim", "operator", "a"), c.addWorkflowUser("vic", "viewer", "")
	content := withWorkflow("mine: {salt.state: [tgt: a, highstate: True]}\n")
	content["states/wide.sls"] = "mine: {salt.state: [tgt: a, sls: note]}\nall: {salt.state: [tgt: '*', sls: note]}\n"
	content["states/wait.sls"] = "wait: {salt.wait_for_event: [name: never, id_list: [a]]}\n"
	revision := c.upload(content)
	_, err := lim.try(opsSpec(revision))
	must.FailWith(t, err, "only a tree that an unlimited user has applied")
	_, err = viewer.try(opsSpec(revision))
	must.FailWith(t, err, "the role operator")
	c.run(client.Spec{Kind: client.Apply, Revision: revision, Wait: time.Minute})
	_, err = lim.try(&pb.WorkflowSpec{Revision: revision, Sls: "wide"})
	must.FailWith(t, err, "wide.sls:2: the step all: lim is limited to")

	own := lim.start(opsSpec(revision))
	viewer.want(own, "succeeded mine=ok")
	others := admin.start(&pb.WorkflowSpec{Revision: revision, Sls: "wait"})
	_, err = lim.ShowWorkflow(c.ctx, &pb.ShowWorkflowRequest{Id: others})
	must.FailWith(t, err, "there is no job")
	cancel := &pb.SteerJobRequest{Id: others, Action: pb.SteerJobRequest_ACTION_CANCEL, Request: pki.NewID()}
	_, err = lim.SteerJob(c.ctx, cancel)
	must.FailWith(t, err, "sees nobody else's")
	if listed := must.Get(lim.ListJobs(c.ctx, &pb.ListJobsRequest{})).Workflows; len(listed) != 1 || listed[0].Id != own {
		t.Errorf("listed: %v", listed)
	}
	must.Equal(t, "after a cancel", must.Get(admin.SteerJob(c.ctx, cancel)).Workflow.Status, "cancelled")
}

func TestAWorkflowThatCouldNeverFinishIsRefusedWhole(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	admin := c.workflowAdmin(c.master)
	for text, want := range map[string]string{
		"x: {salt.wait_for_event: [name: a, id_list: [a], timeout: 90000]}": "ops.sls:2",
		"x: {salt.wait_for_event: [name: node/strated, id_list: [a]]}":      "no type of event matches",
		"x: {salt.state: [tgt: a, sls: note, timeout: 90000]}":              "24 hours",
	} {
		response := must.Get(admin.try(opsSpec(c.upload(withWorkflow("first: test.nop\n" + text)))))
		if len(response.Errors) != 1 || response.Workflow != nil {
			t.Fatalf("%s: %v", text, response)
		}
		if problem := response.Errors[0]; !strings.Contains(fmt.Sprintf("%s:%d: %s", problem.File, problem.Line, problem.Message), want) {
			t.Errorf("%s: %v", text, problem)
		}
	}
}
