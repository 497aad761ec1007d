package cmd_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"kmaster/minion/system/process"
	"kmaster/test/statetest"
)

func TestCommands(t *testing.T) {
	t.Setenv("KMINION_TOKEN", "leaked")
	for name, c := range map[string]struct{ state, status, stdout string }{
		"environment":     {`cmd.run: [name: 'echo "$A $B $KMINION_TOKEN."', env: [A: 1, B: 'two words']]`, "changed", "1 two words ."},
		"folder and path": {`cmd.run: [name: 'pwd; echo ${PATH%%:*}', cwd: $DIR, prepend_path: /opt/x]`, "changed", "$DIR\n/opt/x"},
		"stdin and umask": {`cmd.run: [name: 'cat; umask', stdin: "in\n", umask: '027']`, "changed", "in\n0027"},
		"a failure":       {`cmd.run: [name: 'echo why; exit 3']`, "failed", "why"},
		"a good code":     {`cmd.run: [name: 'exit 3', success_retcodes: [3]]`, "changed", ""},
		"hidden":          {`cmd.run: [name: 'echo key', hide_output: True]`, "changed", ""},
		"stateful no":     {`cmd.run: [name: "echo; echo changed=no comment=fine", stateful: True]`, "ok", ""},
		"stateful yes":    {`cmd.run: [name: "echo '{\"changed\": true}'", stateful: True]`, "changed", ""},
		"stateful text":   {`cmd.run: [name: "echo work; echo changed=yes", stateful: True]`, "changed", "work"},
		"no value":        {`cmd.run: [name: 'echo "<${A-unset}>"', env: [A: null]]`, "changed", "<>"},
		"a clean start":   {`cmd.run: [name: 'echo ${HOME-none} $A', env: {A: 1}, clean_env: True]`, "changed", "none 1"},
		"own locale":      {`cmd.run: [name: 'echo ${LC_PAPER-none}', reset_system_locale: False, clean_env: True]`, "changed", "none"},
		"stdin newlines":  {`cmd.run: [name: cat, stdin: 'a\nb']`, "changed", "a\nb"},
		"raw stdin":       {`cmd.run: [name: cat, stdin: 'a\nb', stdin_raw_newlines: True]`, "changed", `a\nb`},
		"both outputs":    {`cmd.run: [name: 'echo a >&2', redirect_stderr: True, rstrip: False]`, "changed", "a\n"},
		"an encoding":     {`cmd.run: [name: 'printf "\351"', output_encoding: latin-1]`, "changed", "é"},
		"codes in a text": {`cmd.run: [name: 'exit 3', success_retcodes: '2, 3']`, "changed", ""},
		"a template":      {`cmd.run: [name: 'echo {{ "{{ 1 + 1 }}" }}', template: jinja]`, "changed", "2"},
		"no shell":        {`cmd.run: [name: 'echo a', python_shell: False]`, "failed", ""},
		"relative folder": {`cmd.run: [name: pwd, cwd: .]`, "failed", ""},
		"stateful junk":   {`cmd.run: [name: "echo done", stateful: True]`, "failed", "done"},
		"a script":        {`cmd.script: [name: 'salt://script one "two words"', template: jinja, context: {who: me}]`, "changed", "me 2 two words"},
		"listed words":    {`cmd.script: [source: 'salt://script', args: [a, "$x's; b"], template: jinja, who: stray]`, "changed", "stray 2 $x's; b"},
		"no script":       {`cmd.script: [source: 'salt://none']`, "failed", ""},
		"no folder":       {`cmd.run: [name: pwd, cwd: $DIR/none]`, "failed", ""},
	} {
		t.Run(name, func(t *testing.T) {
			node := statetest.New(t, "x:\n  "+c.state)
			node.Put("script", "#!/bin/sh\necho {{ who }} $# \"$2\"\n")
			if stdout, _ := node.Apply(c.status + " x").States[0].Changes["stdout"].(string); stdout != node.Expand(c.stdout) {
				t.Errorf("stdout: %q", stdout)
			}
		})
	}
}

func TestAListOfOneArgumentIsOneWord(t *testing.T) {
	node := statetest.New(t, `x: {cmd.script: [source: 'salt://script', args: ['a $b; echo c']]}`)
	node.Put("script", "#!/bin/sh\necho $# \"$1\"\n")
	if stdout := node.Apply("changed x").States[0].Changes["stdout"]; stdout != "1 a $b; echo c" {
		t.Errorf("stdout: %q", stdout)
	}
}

func TestADryRunForeseesThatAnAccountIsMissing(t *testing.T) {
	statetest.New(t, "x: {cmd.run: [name: pwd, runas: no-such-user]}").Refuses("runas: the user no-such-user does not exist")
	statetest.New(t, "x: {cmd.run: [name: pwd, group: no-such-group]}").Refuses("group: the group no-such-group does not exist")
	statetest.New(t, "u: {user.present: [name: no-such-user]}\nx: {cmd.run: [name: pwd, runas: no-such-user]}").DryRun("changed u", "changed x")
}

func TestLongOutputIsCutAndMarked(t *testing.T) {
	stdout := statetest.New(t, "x: {cmd.run: [name: 'yes | head -c 5000000']}").Apply("changed x").States[0].Changes["stdout"].(string)
	if len(stdout) != process.MaxOutput+len(process.CutMark) || !strings.HasSuffix(stdout, process.CutMark) {
		t.Errorf("%d bytes, ending in %q", len(stdout), stdout[len(stdout)-50:])
	}
}

func TestABackgroundChildIsNeitherAwaitedNorKilled(t *testing.T) {
	node := statetest.New(t, "x: {cmd.run: [name: '(for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done; echo late; touch done) &', cwd: $DIR]}")
	node.Apply("changed x")
	if len(node.Files()) > 0 {
		t.Fatal("the apply waited for the child")
	}
	node.Seed(map[string]string{"go": "0644 "})
	for deadline := time.Now().Add(20 * time.Second); node.Files()["done"] == ""; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the child died")
		}
	}
}

func TestBackgroundCommandsAndScriptsOutliveTheApply(t *testing.T) {
	node := statetest.New(t, `
a: {cmd.run: [name: 'until [ -e go ] || [ ! -d $DIR ]; do sleep 0.05; done; cat >a; exit 1', cwd: $DIR, bg: True, stdin: fed]}
b: {cmd.script: [source: 'salt://script', cwd: $DIR, bg: True]}`)
	node.Put("script", node.Expand("#!/bin/sh\nuntil [ -e go ] || [ ! -d $DIR ]; do sleep 0.05; done\nprintf %s \"$0\" >b\n"))
	node.Apply("changed a", "changed b")
	node.Seed(map[string]string{"go": "0644 "})
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		_, script, _ := strings.Cut(node.Files()["b"], " ")
		if _, err := os.Stat(script); script != "" && err != nil && strings.HasSuffix(node.Files()["a"], " fed") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("they did not finish, or the script is left: %v", node.Files())
		}
	}
}

func TestADryRunAsksTestName(t *testing.T) {
	const sls = `
same: {cmd.run: [name: 'touch $DIR/ran; echo changed=no', stateful: [test_name: echo changed=no]]}
script: {cmd.script: [name: 'salt://script yes', stateful: [test_name: 'salt://script no']]}
other: {cmd.run: [name: echo changed=yes, stateful: [test_name: echo changed=yes]]}
file: {file.managed: [name: $DIR/f, contents: x]}
late: {cmd.run: [name: echo changed=yes, stateful: [test_name: echo changed=no]]}`
	node := statetest.New(t, sls)
	node.Put("script", "#!/bin/sh\necho changed=$1\n")
	node.DryRun("ok same", "ok script", "changed other", "changed file", "unknown late")
	node.ExpectFiles(map[string]string{})
	node.Apply("ok same", "changed script", "changed other", "changed file", "changed late")
	statetest.New(t, "x: {cmd.run: [name: pwd, stateful: [test: pwd]]}").Refuses("holds only test_name")
}
