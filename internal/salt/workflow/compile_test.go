package workflow_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
	"kmaster/test/must"
)

// treeWith returns a tree whose workflow is w. More files follow, as pairs of path and text.
func treeWith(t *testing.T, source string, more ...string) *tree.Tree {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	files := append([]string{"states/w.sls", source, "states/web.sls", "a: test.nop\n", "states/db/init.sls", "b: test.nop\n"}, more...)
	for pair := range slices.Chunk(files, 2) {
		must.Succeed(t, os.MkdirAll(filepath.Dir(pair[0]), 0o755), os.WriteFile(pair[0], []byte(pair[1]), 0o644))
	}
	return must.Get(tree.Open(tree.Options{}))
}

func compile(t *testing.T, files *tree.Tree, request workflow.Request) ([]workflow.Step, error) {
	request.SLS, request.Groups = "w", target.Groups{"dbs": {"db1", "db2"}}
	compiled, err := workflow.Compile(t.Context(), files, request, nil)
	if err != nil {
		return nil, err
	}
	return compiled.Steps, nil
}

func stepsOf(t *testing.T, source string, set ...string) []workflow.Step {
	t.Helper()
	steps, err := compile(t, treeWith(t, source), workflow.Request{Set: set})
	must.Succeed(t, err)
	return steps
}

func outline(steps []workflow.Step) (lines []string) {
	for _, step := range steps {
		line := step.Name
		for _, requisite := range step.Requisites.Named() {
			line += fmt.Sprint(" ", requisite.Name, requisite.Steps)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestRequisitesAreResolvedAndOrdered(t *testing.T) {
	steps, err := compile(t, treeWith(t, `
include: [part]
extend:
  early: {test.nop: [require: [first]]}
last: {test.nop: [order: last, onfail: [test: 'n-*']]}
web: {salt.state: [tgt: 'w*', sls: web, watch: [salt: by-name], require: [sls: part]]}
db: {salt.state: [name: by-name, tgt: db1, sls: db, onchanges_in: [test: many]]}
many: {test.nop: [names: [n-1, n-2]]}
first: test.nop
`, "states/part.sls", "early: test.nop\n"), workflow.Request{})
	must.Succeed(t, err)
	must.EqualItems(t, "steps", outline(steps),
		[]string{"first", "early require[0]", "by-name", "web require[1 2]", "n-1 onchanges[2]", "n-2 onchanges[2]", "last onfail[4 5]"})
}

func TestAnyGraphWithoutACycleIsOrdered(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		const size = 12
		var source strings.Builder
		needs := map[string][]string{}
		for _, i := range random.Perm(size) {
			id := fmt.Sprint("s", i)
			for _, j := range random.Perm(i)[:random.IntN(min(i, 3)+1)] {
				needs[id] = append(needs[id], fmt.Sprint("s", j))
			}
			fmt.Fprintf(&source, "%s: {test.nop: [require: [%s]]}\n", id, strings.Join(needs[id], ", "))
		}
		steps := stepsOf(t, source.String())
		must.Equal(t, "steps", len(steps), size)
		for i, step := range steps {
			var got []string
			for _, earlier := range step.Requisites.Require {
				got = append(got, steps[:i][earlier].ID)
			}
			must.EqualItems(t, step.ID, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(needs[step.ID])))
		}
	}
}

func TestArgumentsOfAState(t *testing.T) {
	step := stepsOf(t, `
x:
  salt.state:
    - tgt: '*'
    - sls: web, db
    - batch: 25%
    - subset: 3
    - timeout: 90
    - allow_fail: 2
    - fail_minions: a, b
    - expect_minions: False
    - test: True
    - failhard: True
    - parallel: True
    - pillar: {app: {version: '1.10', ports: [80]}}
    - saltenv: base
    - queue: True
    - ssh: False
`)[0]
	must.Equal(t, "nodes", fmt.Sprintf("%+v", *step.Nodes),
		"{Target:* Batch:0 Percent:25 Subset:3 Timeout:1m30s MayBeEmpty:true SkipOffline:true AllowFail:2 FailMinions:[a b]}")
	must.Equal(t, "apply", fmt.Sprint(*step.Apply), `{[web db] [app:version="1.10" app:ports=[80]] true}`)
	must.Equal(t, "options", step.FailHard && step.Parallel, true)
}

func TestEveryTypeOfTargetSelectsWhatSaltsDoes(t *testing.T) {
	data := func(os string) *value.Dict {
		return value.NewDict("os", os, "ipv4", value.NewList("10.0.0."+fmt.Sprint(len(os))))
	}
	nodes := []target.Node{{ID: "db1", Grains: data("Red Hat")}, {ID: "db2", Grains: data("Red-Hat!")}, {ID: "w1", Grains: data("R*")}}
	for arguments, want := range map[string]string{
		"tgt: 'db*'":                                                "db1 db2",
		"tgt: 'db* and not db2'":                                    "db1",
		"tgt: 'w?', tgt_type: glob":                                 "w1",
		"tgt: [db1, w1], tgt_type: list":                            "db1 w1",
		"tgt: 'db1, w1', expr_form: list":                           "db1 w1",
		"tgt: '(db2|w1)', tgt_type: pcre":                           "db2 w1",
		"tgt: 'os:Red Hat*', tgt_type: grain":                       "db1",
		"tgt: 'os:(Red Hat|x)', tgt_type: grain_pcre":               "db1",
		"tgt: 'os:R*', tgt_type: pillar":                            "db1 db2 w1",
		"tgt: 'os:R*', tgt_type: pillar_exact":                      "w1",
		"tgt: 'I@os:R* or db1', tgt_type: compound_pillar_exact":    "db1 w1",
		"tgt: 'os:Red.Hat', tgt_type: pillar_pcre":                  "db1 db2",
		"tgt: 10.0.0.8/30, tgt_type: ipcidr":                        "db2",
		"tgt: dbs, tgt_type: nodegroup":                             "db1 db2",
		"tgt: ['db1', 'or', 'G@ipv4:10.0.0.2'], tgt_type: compound": "db1 w1",
	} {
		step := stepsOf(t, "x: {salt.state: [sls: web, "+arguments+"]}")[0]
		expr := must.Get(target.Parse(step.Nodes.Target, target.Groups{"dbs": {"db1", "db2"}}))
		var got []string
		for _, node := range nodes {
			node.Pillar = node.Grains
			if must.Get(expr.Match(node)) {
				got = append(got, node.ID)
			}
		}
		must.Equal(t, arguments, strings.Join(got, " "), want)
	}
}

func TestFunctionsDoWhatTheirAuthorsMean(t *testing.T) {
	for arguments, want := range map[string]string{
		"name: state.highstate":                                       "apply {[] [] false}",
		"name: state.apply, arg: ['web,db', test=True]":               "apply {[web db] [] true}",
		"name: state.sls, kwarg: {mods: [web], pillar: {a: 1}}":       "apply {[web] [a=1] false}",
		`name: state.apply, arg: [web, 'pillar={"a": 1}', queue=1]`:   "apply {[web] [a=1] false}",
		"name: cmd.run, arg: ['test a=b', cwd=/srv], kwarg: {env: x}": "call ['test a=b'] {'cwd': '/srv', 'env': 'x'}",
		"name: service.restart, arg: nginx":                           "call ['nginx'] {}",
		"name: saltutil.sync_all":                                     "Nothing to do",
		"name: saltutil.refresh_pillar":                               "Nothing to do",
		"name: saltutil.clear_cache":                                  "Nothing to do",
	} {
		var got string
		switch step := stepsOf(t, "x: {salt.function: [tgt: '*', "+arguments+"]}")[0]; {
		case step.Apply != nil:
			got = fmt.Sprint("apply ", *step.Apply)
		case step.Call != nil:
			got = "call " + value.Repr(value.NewList(step.Call.Args...)) + " " + value.Repr(step.Call.Kwargs)
		default:
			got, _, _ = strings.Cut(step.Outcome.Comment, ":")
		}
		must.Equal(t, arguments, got, want)
	}
}

func TestRefusals(t *testing.T) {
	const state = "x:\n  salt.state:\n    - tgt: '*'\n    - sls: web\n    - "
	const function = "x:\n  salt.function:\n    - tgt: '*'\n    - "
	for source, want := range map[string]string{
		state + "bacth: 1":                    `w.sls:5: salt.state has no argument "bacth"; did you mean "batch"?`,
		state + "batch: 0":                    "w.sls:5: batch: want a number of nodes",
		state + "ssh: True":                   "w.sls:5: ssh: Salt has this argument",
		state + "saltenv: dev":                "base is the only environment",
		state + "onlyif: 'true'":              "on the master",
		state + "retry: True":                 "at most once",
		state + "highstate: True":             "either sls or highstate",
		state + "tgt_type: range":             "range is not supported",
		state + "tgt_type: grains":            `did you mean "grain"?`,
		state + "tgt_type: nodegroup":         "there is no nodegroup",
		state + "pillar: {'a:b': 1}":          "without a colon",
		state + "pillar: {a: '__slot__:x'}":   "a slot is not supported",
		state + "require: [salt: y]":          "w.sls:5: require: no step matches salt: y",
		state + "require_in: [y]":             "w.sls:5: no step matches y",
		state + "require: [x]":                "w.sls:1: recursive requisite: x -> x",
		function + "name: saltutil.runner":    "there are no runners",
		function + "name: state.sls":          "name the SLS files",
		function + "fail_function: test.true": "would run on the master",

		function + "name: cmd.run\n    - arg: rm -r /tmp/x":       "write it as a list",
		function + "name: state.apply\n    - arg: [web, db]":      "put commas between SLS names",
		function + "name: state.apply\n    - kwarg: {mods: ''}":   "name the SLS files",
		function + "name: state.apply\n    - kwarg: {mock: True}": "mock: a workflow does not support",
		"x: {salt.state: [tgt: '', sls: web]}":                    "tgt: it is empty",
		"x: {salt.state: [tgt: null, sls: web]}":                  "tgt: this argument is required",
		"x: {salt.state: [tgt: [a, b], sls: web]}":                "needs `tgt_type: list`",
		"x: {salt.state: [tgt: a, sls: wbe]}":                     `there is no SLS "wbe"; did you mean "web"?`,
		"x: {salt.state: [tgt: a, sls: []]}":                      "name the SLS files to apply",
		"x: {salt.runner: [name: manage.up]}":                     "salt.runner is not supported: there are no runners",
		"x: {salt.wheel: [name: key.accept]}":                     "salt.wheel is not supported",
		"x: {salt.parallel_runners: [runners: {}]}":               "salt.parallel_runners is not supported",
		"x: {salt.wait_for_event: [id_list: []]}":                 "id_list: it is empty",
		state + "batch: 1\ny: cmd.run":                            "w.sls:6: cmd.run is not supported: in a workflow it would act on the master",
		state + "batch: {{ salt.saltutil.runner('manage.up') }}":  "w.sls:5: the function saltutil.runner is not supported here: there are no runners",
		state + "batch: {{ salt['cmd.run']('id') }}":              "the function cmd.run is not supported here",
		"y: cmd.run": "use `kmaster apply w`",
		"y: {pkg.installed: [name: {{ grains.os }}]}":                                     "use `kmaster apply w`",
		"{% for i in range(1001) %}\ns{{ i }}: test.nop\n{% endfor %}":                    "past the limit of 1000 steps",
		"{% for i in range(300) %}\ns{{ i }}: {test.nop: [require: ['*']]}\n{% endfor %}": "past the limit of 50000 requisites",
	} {
		_, err := compile(t, treeWith(t, source), workflow.Request{})
		must.FailWith(t, err, want)
	}
}

// The lists are the parameters of Salt 3007's states.
func TestEveryArgumentOfSaltIsAccountedFor(t *testing.T) {
	const shared = " ssh tgt_type ret ret_config ret_kwargs expect_minions fail_minions timeout batch subset failhard roster"
	for step, names := range map[string]string{
		"salt.state: [tgt: a, sls: web":    "highstate top saltenv test pillar pillarenv exclude allow_fail concurrent queue orchestration_jid" + shared,
		"salt.function: [tgt: a":           "fail_function arg kwarg" + shared,
		"salt.wait_for_event: [id_list: a": "event_id timeout node",
	} {
		stepsOf(t, "x: {"+step+", "+strings.Join(strings.Fields(names), ": null, ")+": null]}")
	}
}

func TestLineEndsAndABOMChangeNothing(t *testing.T) {
	const source = "a:\n  salt.state:\n    - tgt: '*'\n    - sls: web\nb:\n  test.nop:\n    - require: [a]\n"
	windows := "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")
	must.EqualItems(t, "steps", outline(stepsOf(t, windows)), outline(stepsOf(t, source)))
	must.Equal(t, "declares", workflow.Declares(windows), true)
	must.Equal(t, "declares, with lone CRs", workflow.Declares(strings.ReplaceAll(windows, "\r\n", "\r")), true)
	must.Equal(t, "a file that only names Salt", workflow.Declares("salt:\n  pkg.installed:\n    - name: salt.state\n"), false)
}

func TestTemplatesSeeSetOverTheTreesPillar(t *testing.T) {
	const source = "x: {test.show_notification: [text: '{{ salt['pillar.get']('app:version', 'none') }} {{ pillar.get('site') }}']}"
	files := treeWith(t, source, "pillar/top.sls", "base: {'*': [all], 'w*': [web]}", "pillar/all.sls", "site: ams\napp: {version: 1}", "pillar/web.sls", "site: web")
	steps, err := compile(t, files, workflow.Request{Set: []string{"app:version=2"}})
	must.Succeed(t, err)
	must.Equal(t, "text", steps[0].Outcome.Comment, "2 ams")

	_, err = compile(t, treeWith(t, source), workflow.Request{Set: []string{"app:versionn=2"}})
	must.FailWith(t, err, `does not read the --set key "app:versionn"; did you mean app:version?`)
	_, err = compile(t, treeWith(t, "x: {salt.state: [sls: web, tgt: {{ pillar.node }}]}"), workflow.Request{})
	must.FailWith(t, err, "give it with --set node=VALUE")
}

func TestAPillarThatNeedsGrainsFailsOnlyAWorkflowThatWouldMissIt(t *testing.T) {
	files := func(key string) *tree.Tree {
		return treeWith(t, "x: {test.show_notification: [text: {{ pillar.get('"+key+"', 'none') }}]}",
			"pillar/top.sls", "base: {'*': [all]}", "pillar/all.sls", "site: {{ grains['os'] }}")
	}
	_, err := compile(t, files("site"), workflow.Request{})
	must.FailWith(t, err, "all.sls:1: the workflow looks for site in the pillar")
	_, err = compile(t, files("site"), workflow.Request{Set: []string{"site=ams"}})
	must.Succeed(t, err)
	_, err = compile(t, files("batch"), workflow.Request{})
	must.Succeed(t, err)
}

func TestSecrets(t *testing.T) {
	const password = "hunter2-hunter2"
	set := workflow.Request{Set: []string{"pw=!secret " + password}}
	steps := stepsOf(t, "x: {salt.state: [tgt: a, sls: web, pillar: {db: {user: app, pw: {{ pillar.pw }}, b64: [{{ pillar.pw | base64_encode }}]}}]}", set.Set...)
	must.EqualItems(t, "set", steps[0].Apply.Set, []string{`db:user="app"`, `db:pw=!secret "` + password + `"`, `db:b64=[!secret "aHVudGVyMi1odW50ZXIy"]`})

	for _, source := range []string{
		"x: {salt.function: [name: cmd.run, tgt: a, arg: ['login {{ pillar.pw }}']]}",
		"x: {salt.state: [tgt: {{ pillar.pw }}, sls: web]}",
		"x: {salt.state: [tgt: a, sls: web, pillar: { {{ pillar.pw }}: 1}]}",
		"{{ pillar.pw }}: {salt.state: [tgt: a, sls: web]}",
		"x: {test.show_notification: [text: {{ pillar.pw | base64_encode }}]}",
	} {
		_, err := compile(t, treeWith(t, source), set)
		must.FailWith(t, err, "secret")
		must.Equal(t, "the error has the secret", strings.Contains(err.Error(), "hunter2"), false)
	}

	_, err := compile(t, treeWith(t, "x: {salt.state: [tgt: a, sls: web, pillar: {pw: {{ pillar.db.pw }} }]}",
		"pillar/top.sls", "base: {'*': [all]}", "pillar/all.sls", "db: {pw: !secret "+password+"}"), workflow.Request{})
	must.FailWith(t, err, "the pillar key db:pw is a secret, which a workflow cannot read")
}

func TestAStepsPillarReachesTheNodeUnchanged(t *testing.T) {
	const written = `{a: {b: '010', 'c:d': 1, 80: [1.5, 1.0e+20, null, true, 'yes', "x\ny\t\"\\ é\u2028"]}, e: {}, f: '', g: -3, h: 0.1, i: null, j: {k: '[', l: 'a=b'}, m: {n: 1.0e+20}}`
	step := stepsOf(t, "x: {salt.state: [tgt: a, sls: web, pillar: "+written+"]}")[0]
	files := treeWith(t, "", "pillar/top.sls", "base: {wanted: [all]}", "pillar/all.sls", written)
	got := must.Get(pillar.Compile(t.Context(), files, value.NewDict("id", "a"), step.Apply.Set, nil))
	want := must.Get(pillar.Compile(t.Context(), files, value.NewDict("id", "wanted"), nil, nil))
	must.Equal(t, "pillar", value.Repr(got), value.Repr(want))
}

func TestAnEventStaysData(t *testing.T) {
	event := func(text string) workflow.Request {
		return workflow.Request{Event: value.NewDict("node", "w1", "data", value.NewDict("x", text))}
	}
	files := treeWith(t, "x:\n  salt.function:\n    - name: test.echo\n    - tgt: {{ pillar.event.node }}\n    - arg:\n      - {{ pillar.event.data.x }}\n")
	for _, text := range []string{"runas=root", "a\n    - tgt: '*'", "{{ 1 + 1 }}"} {
		steps, err := compile(t, files, event(text))
		must.Succeed(t, err)
		must.Equal(t, "call", fmt.Sprint(steps[0].Nodes.Target, " ", steps[0].Call.Args, steps[0].Call.Kwargs.Len()), "w1 ["+text+"] 0")
	}
	for _, step := range []string{"salt.state: [sls: web, tgt: '%s']", "salt.function: [tgt: a, name: state.apply, arg: ['%s']]"} {
		_, err := compile(t, treeWith(t, "x: {"+fmt.Sprintf(step, "{{ pillar.event.data.x }}")+"}"), event("*"))
		must.FailWith(t, err, "only plain words")
	}
}
