package converge_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestATreeThatDoesNotCompileChangesNothing(t *testing.T) {
	node := statetest.New(t, "include: [bad]\nfirst: {file.managed: [name: $DIR/f, order: 1]}")
	node.Put("bad.sls", "x:\n  test.nop:\n    - v: {{ pillar.nope }}\n")
	node.Refuses("states/bad.sls:3")
}

func TestFaultyArgumentsAreNamedWithTheirLine(t *testing.T) {
	for argument, want := range map[string]string{
		"mode: 999":           `states/main.sls:3: mode: "999" is not a mode`,
		"makedirs: 'False'":   "states/main.sls:3: makedirs: Salt would read this text as true",
		"selinux: {a: b}":     "states/main.sls:3: selinux: Salt has this argument, but file.managed does not support it",
		"retry: {tries: 3}":   "states/main.sls:3: retry: unknown setting tries",
		"require: [nowhere]":  "states/main.sls:3: require: no state matches id: nowhere",
		"source: salt://../x": "leads out of the tree",
		"source: ftp://h/x":   "ftp:// is not supported",
	} {
		statetest.New(t, "$DIR/f:\n  file.managed:\n    - "+argument+"\n").Refuses(want)
	}
	statetest.New(t, "x: {file.manage: []}").Refuses("states/main.sls:1: the state function file.manage is not supported; did you mean file.managed?")
}

func TestAnArgumentThatSaltIgnoresIsAWarning(t *testing.T) {
	node := statetest.New(t, "x:\n  cmd.run:\n    - name: 'true'\n    - colour: red\n    - user: root\n")
	got := node.Apply("changed x").Warnings.Error()
	want := "states/main.sls:4: cmd.run has no argument colour\n" +
		"states/main.sls:5: cmd.run has no argument user; did you mean runas?"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

// The checksum is only known to be wrong once the file is written, by when later states have been planned on it.
func TestAWriteThatFailsLateTakesBackWhatFollows(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "tampered") }))
	defer server.Close()
	for name, faulty := range map[string]string{
		"while writing": "name: $DIR/bad, source: '" + server.URL + "', source_hash: sha256=" + strings.Repeat("0", 64),
		// Nothing can be created in /proc, but a plan cannot tell.
		"while flushing": "name: /proc/kminion-test, contents: x",
	} {
		t.Run(name, func(t *testing.T) {
			node := statetest.New(t, `
before: {file.managed: [name: $DIR/before, contents: x]}
bad: {file.managed: [`+faulty+`]}
child: {file.managed: [name: $DIR/child, contents: x, require: [bad]]}
bystander: {file.managed: [name: $DIR/bystander, contents: x]}
rescue: {file.managed: [name: $DIR/rescue, contents: x, onfail: [bad]]}
reload: {cmd.wait: [name: touch $DIR/reloaded, watch: [child]]}`)
			node.Apply("changed before", "failed bad", "blocked child", "changed bystander", "changed rescue", "blocked reload")
			node.ExpectFiles(map[string]string{"before": "0644 x\n", "bystander": "0644 x\n", "rescue": "0644 x\n"})
			if journal, err := os.ReadFile(filepath.Join(node.Job.DataDir, "journal")); err != nil || strings.Contains(string(journal), "reload") {
				t.Errorf("journal: %s, %v", journal, err)
			}
		})
	}
}

func TestATimeoutKillsTheProcessGroup(t *testing.T) {
	for name, c := range map[string]struct {
		sls     string
		timeout time.Duration
	}{
		"of the command": {"hang: {cmd.run: [name: 'sleep 600 & echo $! > $DIR/pid; wait', timeout: 0.3]}", 0},
		"of a guard":     {"hang: {test.nop: [onlyif: 'sleep 600 & echo $! > $DIR/pid; wait', timeout: 0.3]}", 0},
		"of the job":     {"hang: {cmd.run: [name: 'sleep 600 & echo $! > $DIR/pid; wait']}", 300 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			node := statetest.New(t, c.sls+"\nnext: {test.succeed_with_changes: []}")
			node.Job.Timeout = c.timeout
			if comment := node.Apply("failed hang", "changed next").States[0].Comment; !strings.Contains(comment, "timed out after 300ms") {
				t.Errorf("comment: %s", comment)
			}
			pid, err := strconv.Atoi(strings.Fields(node.Files()["pid"])[1])
			must.Succeed(t, err)
			for deadline := time.Now().Add(10 * time.Second); isRunning(pid); time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("the child lives on: %v", syscall.Kill(pid, syscall.SIGKILL))
				}
			}
		})
	}
}

func isRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestACancelledRunIsInterrupted(t *testing.T) {
	node := statetest.New(t, "first: {file.managed: [name: $DIR/f]}\nhang: {cmd.run: [name: sleep 600]}\nnever: {test.nop: []}")
	ctx, cancel := context.WithCancel(t.Context())
	node.Job.Progress = func(_, _ int, running string) {
		if running == "hang" {
			time.AfterFunc(50*time.Millisecond, cancel)
		}
	}
	result := node.Run(ctx, false)
	if got := strings.Join(statetest.Statuses(result), ", "); result.Status != report.NodeInterrupted || got != "changed first, failed hang" {
		t.Errorf("%s: %s", result.Status, got)
	}
}

func TestAStagedNodeRunsNothingAndCannotBeLeft(t *testing.T) {
	node := statetest.New(t, `
command: {cmd.run: [name: touch $DIR/ran]}
guarded: {file.managed: [name: /guarded, unless: 'false']}
binary: {file.managed: [name: /binary, live_only: True]}
conf: {file.managed: [name: /etc/app/conf, contents: x, user: nobody-here, check_cmd: 'false', require: [command]]}
absolute: {file.managed: [name: /absolute/f, contents: x]}
climbing: {file.managed: [name: /climbing/g, contents: x]}
dots: {file.managed: [name: /../../h, contents: x]}`)
	node.Job.Root = filepath.Join(node.Dir, "root")
	node.Seed(map[string]string{"root/absolute": "-> /etc", "root/climbing": "-> ../../.."})
	result := node.Converges()
	want := "skipped command, skipped guarded, skipped binary, changed conf, changed absolute, changed climbing, changed dots"
	if got := strings.Join(statetest.Statuses(result), ", "); got != want || !strings.Contains(result.States[3].Comment, "user nobody-here cannot be set") {
		t.Error(statetest.Describe(result))
	}
	node.ExpectFiles(map[string]string{
		"root": "0755/", "root/absolute": "-> /etc", "root/climbing": "-> ../../..", "root/etc": "0755/", "root/etc/app": "0755/",
		"root/etc/app/conf": "0644 x\n", "root/etc/f": "0644 x\n", "root/g": "0644 x\n", "root/h": "0644 x\n",
	})
}

func TestSecretsStayOutOfTheReport(t *testing.T) {
	node := statetest.New(t, `
include: [inline]
direct: {file.managed: [name: $DIR/direct, contents_pillar: token]}
encoded: {file.managed: [name: $DIR/encoded, source: 'salt://encoded', template: jinja]}
plain: {file.managed: [name: $DIR/plain, contents_pillar: port]}
leak: {cmd.run: [name: cat $DIR/direct; cat $DIR/direct >&2; false]}`)
	node.Put("inline.sls", "inline: {file.managed: [name: $DIR/inline, contents: {{ pillar.token|upper }}]}")
	node.Put("encoded", "{{ pillar.token|reverse }}\n")
	node.Seed(map[string]string{"direct": "0644 old-secret\n", "encoded": "0644 old-secret\n", "inline": "0644 old-secret\n"})
	node.Job.Pillar.Update(value.NewDict("token", value.NewSecret("marker-secret"), "port", 8443))
	for _, result := range []report.Node{node.DryRun(), node.Apply()} {
		said := strings.ToLower(statetest.Describe(result))
		if strings.Contains(said, "-secret") || strings.Contains(said, "terces") || !strings.Contains(said, "+8443") {
			t.Errorf("the report:\n%s", said)
		}
	}
	if files := node.Files(); files["direct"] != "0644 marker-secret\n" || files["encoded"] != "0644 terces-rekram\n" {
		t.Errorf("files: %q", files)
	}
}

func TestPrereqForms(t *testing.T) {
	for name, c := range map[string]struct {
		sls  string
		want []string
	}{
		"prereq_in": {"site: {file.managed: [name: $DIR/f, prereq_in: [drain]]}\ndrain: {cmd.run: [name: test ! -e $DIR/f]}",
			[]string{"changed drain", "changed site"}},
		"a failed drain stops the change": {"site: {file.managed: [name: $DIR/f]}\ndrain: {cmd.run: [name: 'false', prereq: [site]]}",
			[]string{"failed drain", "blocked site"}},
		"a change that cannot work drains nothing": {"site: {file.managed: [name: $DIR/f, source: 'salt://no']}\ndrain: {cmd.run: [name: 'true', prereq: [site]]}",
			[]string{"failed site", "blocked drain"}},
		"a chain": {"c: {file.managed: [name: $DIR/f]}\nb: {cmd.run: [name: 'true', prereq: [c]]}\na: {cmd.run: [name: ':', prereq: [b]]}",
			[]string{"changed a", "changed b", "changed c"}},
		"listen_in": {"conf: {file.managed: [name: $DIR/f, listen_in: [cmd: reload]]}\nreload: {cmd.wait: [name: 'true']}",
			[]string{"changed conf", "ok reload", "changed listener_reload"}},
	} {
		t.Run(name, func(t *testing.T) { statetest.New(t, c.sls).Apply(c.want...) })
	}
}

func TestTemplatesAndGuardsCanAskTheHost(t *testing.T) {
	node := statetest.New(t, `
answers:
  file.managed:
    - name: $DIR/answers
    - contents:
      - "{{ salt['cmd.shell']('echo out; echo err >&2').split() }}"
      - "{{ salt.cmd.retcode('exit 3', python_shell=True) }} {{ salt.cmd.run_all('pwd', cwd='/').stdout }} {{ salt.cmd.has_exec('sh') }}"
      - "{{ salt.file.file_exists('$DIR/seed') }} {{ salt.file.directory_exists('$DIR/seed') }} {{ salt.file.readdir('$DIR') }}"
held: {cmd.run: [name: 'false', unless: [{fun: file.search, args: [$DIR/answers, '^3 /']}]]}`)
	node.Seed(map[string]string{"seed": "0644 "})
	node.Apply("changed answers", "ok held")
	node.ExpectFiles(map[string]string{"seed": "0644 ", "answers": "0644 ['out', 'err']\n3 / True\nTrue False ['.', '..', 'seed']\n"})
}

func TestARetryLooksAtTheNodeAfresh(t *testing.T) {
	node := statetest.New(t, `
leave: {cmd.run: [name: 'mkdir $DIR/d; (sleep 0.5; rmdir $DIR/d) >/dev/null 2>&1 &']}
gone: {file.missing: [name: $DIR/d, retry: {attempts: 300, interval: 0.05}]}`)
	node.Apply("changed leave", "ok gone")
}

func TestADryRunDoesNotChangeWhatDriftExpectsOfADownload(t *testing.T) {
	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, served.Add(1)) }))
	defer server.Close()
	node := statetest.New(t, "f: {file.managed: [name: $DIR/f, source: '"+server.URL+"', skip_verify: true]}")
	node.Apply("changed f")
	node.DryRun("changed f")
	node.Job.Mode, node.Job.Only = engine.RepairDrift, func(*sls.Chunk) bool { return true }
	node.Apply("ok f")
}
