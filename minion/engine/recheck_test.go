package engine_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/modules"
	"kmaster/minion/state"
	"kmaster/minion/store/journal"
	"kmaster/test/statetest"
	"kmaster/test/treetest"
)

// tool stands for a program that may exit with 0 and not do its job.
type tool struct {
	lies      int // so many times
	setting   string
	plans     int
	proposals int
	restarts  int
	crashes   bool // on a restart
	onPlan    func(*state.Env) error
	journal   string
}

type toolSet struct {
	Value string `arg:"value"` // a template
	tool  *tool
}

func (s *toolSet) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	s.tool.plans++
	if s.tool.onPlan != nil {
		if err := s.tool.onPlan(env); err != nil {
			return state.Plan{}, err
		}
	}
	want, err := env.Renderer.Text(ctx, "value", strings.NewReplacer("<", "{", ">", "}").Replace(s.Value), nil)
	have, _ := host.Cached(env.Host.View, s.tool, func() (string, error) { return s.tool.setting, nil })
	if err != nil || have == want {
		return state.Plan{Comment: "It is set"}, err
	}
	env.Host.Act(host.Action{Run: func(context.Context, *host.Live) (host.Outcome, error) {
		s.tool.lies--
		if s.tool.lies < 0 {
			s.tool.setting = want
		}
		return host.Outcome{}, nil
	}})
	return state.Plan{Comment: "Set it", Changes: report.Changes{"colour": want}}, nil
}

func (s *toolSet) React(_ context.Context, env *state.Env) (state.Plan, error) {
	env.Host.Act(host.Action{Run: func(context.Context, *host.Live) (host.Outcome, error) {
		s.tool.restarts++
		if s.tool.crashes {
			s.tool.setting = ""
		}
		return host.Outcome{}, nil
	}})
	return state.Plan{Comment: "Restart it"}, nil
}

// apply runs an SLS in which tool.set is a function, and expects the given statuses.
func (o *tool) apply(t *testing.T, text string, want ...string) report.Node {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if o.journal == "" {
		o.journal = filepath.Join(t.TempDir(), "journal")
	}
	kept, err := journal.Read(o.journal)
	must(err)
	machine, err := host.New("", kept)
	must(err)
	files := treetest.FromFS(fstest.MapFS{"main.sls": {Data: []byte(text)}}, "states")
	node := render.Node{Pillar: value.NewDict("ports", value.NewList(80)), Host: hostfunc.NewNode(modules.Functions(), machine, hostfunc.Run{})}
	renderer := render.New(files, node, nil)
	chunks, err := sls.Compile(t.Context(), renderer, []string{"main"})
	must(err)
	functions := modules.Catalog()
	functions["tool.set"] = &state.Definition{Name: "tool.set", New: func() state.Function { return &toolSet{tool: o} }}
	result := engine.Run(t.Context(), chunks, engine.Options{
		Functions: functions, Calls: modules.Functions(), Host: machine, Renderer: renderer, Journal: kept, WholeTop: true,
		Recorders: []engine.Recorder{o},
	}).Node
	must(kept.Close())
	if got := statetest.Statuses(result); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q\n%s", got, want, statetest.Describe(result))
	}
	return result
}

func (o *tool) Proposed(engine.Proposal) { o.proposals++ }

func TestAnActionThatDoesNotDoItsJobFailsItsState(t *testing.T) {
	const text = "a: {tool.set: [value: red]}\nb: {test.nop: [watch: [a]]}"
	o := &tool{lies: 1}
	a := o.apply(t, text, "failed a", "blocked b").States[0]
	if !strings.HasSuffix(a.Comment, "Left to do: Set it (colour)") || a.Changes["colour"] != "red" || !a.Irreversible || o.proposals != 1 {
		t.Errorf("%d proposals, and %+v", o.proposals, a)
	}
	o.setting, o.plans = "red", 0
	o.apply(t, text, "ok a", "changed b") // the reaction was still pending
	if o.plans != 1 {
		t.Errorf("a state with nothing to do made %d plans", o.plans)
	}
}

func TestTheSecondLookMeetsRetryAndCheckCmd(t *testing.T) {
	(&tool{lies: 1}).apply(t, "a: {tool.set: [value: red, retry: {interval: 0}]}", "changed a")
	(&tool{lies: 2}).apply(t, "a: {tool.set: [value: red, retry: {interval: 0}]}", "failed a")
	(&tool{lies: 1}).apply(t, "a: {tool.set: [value: red, check_cmd: 'true']}", "changed a")
}

func TestTheSecondLookFollowsAReaction(t *testing.T) {
	const changes = "a: test.succeed_with_changes\n"
	o := &tool{setting: "red"}
	o.apply(t, changes+"b: {tool.set: [value: red, watch: [a]]}", "changed a", "changed b")
	if o.restarts != 1 {
		t.Errorf("%d restarts", o.restarts)
	}
	(&tool{setting: "red", crashes: true}).apply(t, changes+"b: {tool.set: [value: red, watch: [a]]}", "changed a", "failed b")
	(&tool{setting: "red", crashes: true}).apply(t, changes+"b: {tool.set: [value: red, listen: [a]]}", "changed a", "ok b", "failed listener_b")
}

func TestASecondLookThatCannotSeeFails(t *testing.T) {
	o := &tool{onPlan: func(env *state.Env) error {
		if env.Rechecking {
			return errors.New("no answer")
		}
		return nil
	}}
	if a := o.apply(t, "a: {tool.set: [value: red]}", "failed a").States[0]; !strings.HasSuffix(a.Comment, "confirmed: no answer") {
		t.Error(a.Comment)
	}
}

func TestTheSecondLookRunsNoGuardOrTemplateAgain(t *testing.T) {
	count := filepath.Join(t.TempDir(), "count")
	command := "echo x | tee -a " + count
	var seen []string
	o := &tool{onPlan: func(env *state.Env) error {
		seen = append(seen, value.Repr(env.Renderer.Node().Pillar.Get("ports")))
		return nil
	}}
	o.apply(t, `
a:
  tool.set:
    - onlyif: `+command+`
    - value: <% do pillar.ports.append(443) %><< salt['cmd.shell']('`+command+`; wc -l `+count+`')[:3] >>
b: {tool.set: [value: "<< salt['cmd.shell']('wc -l `+count+`')[:1] >>"]}
`, "changed a", "changed b")
	if want := []string{"[80]", "[80]", "[80, 443]", "[80, 443]"}; o.setting != "2" || !slices.Equal(seen, want) {
		t.Errorf("the commands ran %s times, and the plans saw %q", o.setting, seen)
	}
}

func TestAPlanThatIgnoresItsTimeLimitIsLeftBehind(t *testing.T) {
	release, ended, returned := make(chan struct{}), make(chan struct{}), false
	o := &tool{onPlan: func(env *state.Env) error {
		defer close(ended)
		<-release
		_, err := env.Host.Lstat("/")
		returned = true
		return err
	}}
	result := o.apply(t, "a: {tool.set: [value: red, timeout: 0.01]}\nb: test.succeed_with_changes", "failed a", "changed b")
	close(release)
	<-ended
	if a := result.States[0]; a.Comment != "timed out after 10ms" || returned || o.setting != "" {
		t.Errorf("the plan went on (%t), and the result is %+v", returned, a)
	}
}

func TestWhichStatesCanDrift(t *testing.T) {
	for text, want := range map[string]bool{
		"pkg.installed: [pkgs: [foo, bar: '1.0']]":  true,
		"pkg.installed: [pkgs: [foo, bar: latest]]": false,
		"pkg.installed: [version: Latest]":          false,
		"pkg.latest: []":                            false,
		"file.touch: [name: /f]":                    false,
		"file.touch: [name: /f, mtime: 1]":          true,
		"cmd.script: []":                            false,
		"cmd.run: [creates: /f]":                    true,
		"module.run: []":                            false,
		"git.latest: []":                            false,
		"http.wait_for_successful_query: []":        false,
		"kubernetes.applied: []":                    false,
		"check.tcp: []":                             false,
		"test.show_notification: []":                false,
	} {
		n := statetest.New(t, "a: {"+text+"}")
		var got []bool
		n.Job.Root, n.Job.WantDependencies = n.Dir, true
		for _, one := range n.Outcome(t.Context(), true).Dependencies {
			got = append(got, one.DescribesNode)
		}
		if !slices.Equal(got, []bool{want}) {
			t.Errorf("%s describes the node: %v", text, got)
		}
	}
}
