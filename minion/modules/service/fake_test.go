package service

import (
	"context"
	"io/fs"
	"path"
	"testing"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
	"kmaster/test/must"
)

const (
	testName = "kmaster-test"
	testUnit = testName + ".service"

	daemonFile  = "[Service]\nExecStart=/bin/daemon\n"
	installable = "[Install]\nWantedBy=multi-user.target\n"
)

var (
	up       = status{Loaded: true, Running: true, Was: systemd.WasOn}
	down     = status{Loaded: true, Stopped: true, Was: systemd.WasOff}
	crashing = status{Loaded: true, Was: systemd.WasUnsteady}
)

// fakeNode is a host with a fake service manager. The host is that of a dry run, so its files are written to memory
// only, and an action runs only if apply calls it.
type fakeNode struct {
	t     *testing.T
	host  *host.Host
	facts host.Facts
	env   state.Env // for the next plan

	statuses map[string]status
	failure  error    // of every job
	calls    []string // that change something
}

// newNode returns a node that has the test's unit, unless its file is empty.
func newNode(t *testing.T, file string, now status) *fakeNode {
	n := &fakeNode{t: t, host: must.Get(host.New("", nil)), statuses: map[string]status{}}
	n.accept(host.Action{Predict: func(facts host.Facts) { n.facts = facts }})
	n.makeFolder(systemd.RuntimeDir)
	n.makeFolder(path.Dir(bootLink(testUnit)))
	if file != "" {
		n.addUnit(testUnit, file, now)
	}
	return n
}

func bootLink(unit string) string { return systemd.ConfigDir + "/multi-user.target.wants/" + unit }

func (n *fakeNode) accept(step host.Step) {
	n.t.Helper()
	draft := n.host.Draft()
	if action, ok := step.(host.Action); ok {
		draft.Act(action)
	} else {
		must.Succeed(n.t, draft.Propose(step))
	}
	must.Get(n.host.Accept(n.t.Context(), draft, 0))
}

func (n *fakeNode) exists(name string) bool {
	_, err := n.host.View().Lstat(name)
	return err == nil
}

func (n *fakeNode) makeFolder(name string) {
	if !n.exists(name) {
		n.makeFolder(path.Dir(name))
		n.accept(host.MakeDir{Path: name, Mode: fs.ModePerm, Owner: host.NoOwner})
	}
}

func (n *fakeNode) addUnit(unit, file string, now status) {
	const folder = "/usr/local/lib/systemd/system"
	n.makeFolder(folder)
	n.accept(host.WriteFile{Path: folder + "/" + unit, Content: host.Text(file), Mode: 0o644, Owner: host.NoOwner})
	n.statuses[unit] = now
}

func (n *fakeNode) link(name, target string) {
	n.accept(host.MakeLink{Path: name, Target: target, Owner: host.NoOwner})
}

func (n *fakeNode) named() named { return named{Name: testName, manager: n} }

func (n *fakeNode) connect(context.Context, host.View) (connection, error) { return n, nil }

func (*fakeNode) Close() {}

func (n *fakeNode) confirm(_ context.Context, _ host.View, unit string) error {
	n.calls = append(n.calls, "confirm "+unit)
	return n.failure
}

func (n *fakeNode) reloadAction() host.Action {
	return host.Action{Run: func(context.Context, *host.Live) (host.Outcome, error) {
		n.calls = append(n.calls, "daemon-reload")
		return host.Outcome{}, nil
	}}
}

func (n *fakeNode) status(_ context.Context, unit string) (status, error) {
	if now, loaded := n.statuses[unit]; loaded {
		return now, nil
	}
	return status{Stopped: true, Was: systemd.WasOff}, nil
}

func (n *fakeNode) do(_ context.Context, _ *host.Live, job systemd.Job, unit string, _ *time.Duration) error {
	n.calls = append(n.calls, string(job)+" "+unit)
	n.statuses[unit] = up
	if job == systemd.Stop || n.failure != nil {
		n.statuses[unit] = down
	}
	return n.failure
}

func (n *fakeNode) Queue(_ context.Context, _ host.View, job systemd.Job, unit string) error {
	n.calls = append(n.calls, "queue "+string(job)+" "+unit)
	return nil
}

func (n *fakeNode) setEnabled(_ context.Context, _ *host.Live, unit string, on bool) error {
	if on {
		n.calls = append(n.calls, "enable "+unit)
		n.link(bootLink(unit), "../"+unit)
	} else {
		n.calls = append(n.calls, "disable "+unit)
		n.accept(host.Remove{Path: bootLink(unit)})
	}
	return nil
}

type planFunc func(context.Context, *state.Env) (state.Plan, error)

// plan returns the Env too, which has the steps and the notes.
func (n *fakeNode) plan(function planFunc, dryRun bool) (state.Plan, *state.Env, error) {
	env := n.env
	env.Host, env.DryRun = n.host.Draft(), dryRun
	plan, err := function(n.t.Context(), &env)
	return plan, &env, err
}

// dryRun plans a state, and lets later ones see what it predicts.
func (n *fakeNode) dryRun(function planFunc) state.Plan {
	n.t.Helper()
	plan, env, err := n.plan(function, true)
	must.Succeed(n.t, err)
	must.Get(n.host.Accept(n.t.Context(), env.Host, 0))
	must.EqualItems(n.t, "the calls of a dry run", n.calls, nil)
	return plan
}

// apply plans a state and carries out its steps. It returns the last action's outcome.
func (n *fakeNode) apply(function planFunc) (plan state.Plan, outcome host.Outcome, err error) {
	plan, env, err := n.plan(function, false)
	if err != nil {
		return plan, outcome, err
	}
	for _, step := range env.Host.Steps() {
		action, isAction := step.(host.Action)
		if !isAction {
			n.accept(step)
		} else if outcome, err = action.Run(n.t.Context(), &host.Live{Facts: n.facts, View: n.host.View()}); err != nil {
			break
		}
	}
	return plan, outcome, err
}

// applies wants the dry run and the apply to have one comment, and the apply to make just these calls.
func (n *fakeNode) applies(function planFunc, comment string, calls ...string) state.Plan {
	n.t.Helper()
	n.calls = nil
	planned, _, err := n.plan(function, true)
	must.Succeed(n.t, err)
	must.Equal(n.t, "the dry run", planned.Comment, comment)
	applied, _, err := n.apply(function)
	must.Succeed(n.t, err)
	must.Equal(n.t, "the apply", applied.Comment, comment)
	must.EqualItems(n.t, "the calls", n.calls, calls)
	return applied
}

// converges is applies for a state that has nothing to do afterwards.
func (n *fakeNode) converges(function planFunc, comment string, calls ...string) state.Plan {
	n.t.Helper()
	applied := n.applies(function, comment, calls...)
	again, env, err := n.plan(function, false)
	must.Succeed(n.t, err)
	must.Equal(n.t, "the steps and changes of a second apply", len(env.Host.Steps())+len(again.Changes), 0)
	return applied
}

func (n *fakeNode) refuses(function planFunc, text string) {
	n.t.Helper()
	for _, dryRun := range []bool{true, false} {
		_, _, err := n.plan(function, dryRun)
		must.FailWith(n.t, err, text)
	}
}
