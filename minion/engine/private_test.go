package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

const canary = "quokka"

// onlyForRoot checks that a result tells the canary, and whether its public form does.
func onlyForRoot(t *testing.T, what string, result report.Node, private bool) {
	t.Helper()
	whole, public := statetest.Describe(result), statetest.Describe(result.Public())
	if !strings.Contains(whole, canary) || strings.Contains(public, canary) == private || strings.Contains(public, "<private: ") != private {
		t.Errorf("%s: want private=%v; root gets\n%sand others get\n%s", what, private, whole, public)
	}
}

func staged(t *testing.T, sls string, files map[string]string) *statetest.Node {
	t.Helper()
	node := statetest.New(t, sls)
	node.Job.Root = node.Dir
	node.Seed(files)
	return node
}

func TestEveryEditOfAPrivateFileIsOnlyForRoot(t *testing.T) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIquokkaAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	for state, text := range map[string]string{
		"file.managed: [name: /d/f, contents: new":                             "quokka\n",
		"file.replace: [name: /d/f, pattern: one, repl: two":                   "one\nquokka\n",
		"file.append: [name: /d/f, text: two":                                  "quokka\n",
		"file.prepend: [name: /d/f, text: two":                                 "quokka\n",
		"file.comment: [name: /d/f, regex: ^one":                               "one\nquokka\n",
		"file.line: [name: /d/f, mode: delete, match: one":                     "one\nquokka\n",
		"file.blockreplace: [name: /d/f, content: x, append_if_not_found: yes": "quokka\n",
		"file.serialize: [name: /d/f, dataset: {a: 1}, merge_if_exists: yes":   "b: quokka\n",
		"file.recurse: [name: /d, source: salt://folder":                       "quokka\n",
		"file.managed: [name: /copy, source: /d/f":                             "quokka\n",
		"file.append: [name: /link, text: two":                                 "quokka\n",
		"ini.options_present: [name: /d/f, sections: {a: {b: 2}}":              "[a]\nkey = quokka\n",
		"host.present: [name: db, ip: 10.0.0.1":                                "10.0.0.2 quokka\n",
		"ssh_auth.manage: [user: root, config: /d/f, ssh_keys: []":             key + "\n",
	} {
		for _, c := range []struct {
			folder, file, more string
			private            bool
		}{{"0755", "0640", "", true}, {"0750", "0644", "", true}, {"0711", "0644", "", false}, {"0700", "0600", ", show_changes: True", false}} {
			node := staged(t, "s: {"+state+c.more+"]}", map[string]string{
				"d": c.folder + "/", "d/f": c.file + " " + text, "link": "-> /d/f", "etc/hosts": "-> /d/f",
				"etc/passwd": fmt.Sprintf("0644 root:x:%d:%d::/d:/bin/sh\n", os.Getuid(), os.Getgid()),
			})
			node.Put("folder/f", "new\n")
			what := fmt.Sprint(state, c)
			onlyForRoot(t, "dry run of "+what, node.DryRun(), c.private)
			onlyForRoot(t, what, node.Apply(), c.private)
		}
	}
}

func TestAFileIsPrivateIfItIsSoAtAnyPointOfARun(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		private := false
		mode := func(open, closed string) string {
			if random.IntN(6) > 0 {
				return open
			}
			private = true
			return closed
		}
		seeded := map[string]string{"a": mode("0755", "0754") + "/", "a/b": mode("0751", "0700") + "/", "a/b/f": mode("0604", "0660") + " quokka\n"}
		sls := fmt.Sprintf(`
before: {file.managed: [name: /a/b/f, replace: False, mode: '%s']}
opened: {file.directory: [name: /a, mode: '0755']}
write: {file.managed: [name: /a/b/f, contents: new, mode: '%s']}
after: {file.directory: [name: /a/b, mode: '%s']}`, mode("0644", "0600"), mode("0644", "0640"), mode("0755", "0750"))
		node := staged(t, sls, seeded)
		onlyForRoot(t, fmt.Sprint("dry run of", sls, seeded), node.DryRun(), private)
		onlyForRoot(t, fmt.Sprint(sls, seeded), node.Apply(), private)
	}
}

// enterable opens a test's folders to everyone, as those of a system are.
func enterable(t *testing.T, sls string) *statetest.Node {
	t.Helper()
	node := statetest.New(t, sls)
	must.Succeed(t, os.Chmod(filepath.Dir(node.Dir), 0o755))
	must.Succeed(t, os.Chmod(filepath.Dir(filepath.Dir(node.Dir)), 0o755))
	return node
}

func TestWhatProgramsAndErrorsQuoteOfAPrivateFileIsOnlyForRoot(t *testing.T) {
	for _, sls := range []string{
		"s: {file.managed: [name: $DIR/new, mode: 'MODE', contents: quokka, check_cmd: 'sh -c ''cat $0 >&2; false''']}",
		"s: {file.managed: [name: $DIR/f, contents: quokka2, check_cmd: 'sh -c ''cat $0 >&2; false''', retry: {attempts: 2, interval: 0}]}",
		"s: {file.managed: [name: $DIR/new, source: $DIR/t, template: jinja]}",
		"s: {module.run: [name: file.read, path: $DIR/f]}",
		"{{ raise(salt['file.read']('$DIR/f')) }}",
	} {
		for mode, private := range map[string]bool{"0600": true, "0644": false} {
			node := enterable(t, strings.ReplaceAll(sls, "MODE", mode))
			node.Seed(map[string]string{"f": mode + " quokka\n", "t": mode + " {{ quokka }}"})
			onlyForRoot(t, mode+" "+sls, node.Apply(), private)
		}
	}
}

func TestOthersStillLearnWhatHappenedToAPrivateFile(t *testing.T) {
	node := staged(t, `
edit: {file.managed: [name: /f, contents: [one, two], mode: '0640']}
lost: {file.managed: [name: /g, source: salt://none]}`, map[string]string{"f": "0600 old\n", "g": "0600 old\n"})
	said := statetest.Describe(node.Apply().Public())
	for _, want := range []string{"Update /f", "<private: 2 lines added, 1 removed>", "mode:0640", "salt://none"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is missing in\n%s", want, said)
		}
	}
}

func TestAnyStateCanHideItsDiff(t *testing.T) {
	node := staged(t, "s: {ini.options_present: [name: /f, sections: {a: {b: 2}}, show_changes: False]}", map[string]string{"f": "0644 [a]\nkey = quokka\n"})
	result := node.Apply("changed s")
	if said := statetest.Describe(result); strings.Contains(said, canary) || !strings.Contains(said, "<show_changes=False>") || len(result.Warnings) > 0 {
		t.Error(said)
	}
}

func TestWhatACommandPrintsIsOnlyForRoot(t *testing.T) {
	for _, state := range []string{
		"cmd.run: [name: cat f, cwd: $DIR",
		"cmd.run: [name: 'cat $DIR/f* >&2; false'",
		"cmd.script: [source: salt://script, cwd: $DIR",
		"module.run: [name: cmd.shell, cmd: cat $DIR/f*",
	} {
		for more, private := range map[string]bool{"": true, ", show_changes: True": false} {
			node := enterable(t, "s: {"+state+more+"]}")
			node.Seed(map[string]string{"f": "0600 key=quokka\n"})
			node.Put("script", "#!/bin/sh\nset -x\n. ./f\n")
			result := node.Apply()
			onlyForRoot(t, state+more, result, private)
			if whole, public := result.States[0], result.States[0].Public(); public.Comment != whole.Comment || public.Changes["retcode"] != whole.Changes["retcode"] {
				t.Errorf("%s: others get %+v", state, public)
			}
		}
	}
}

func TestAPrivateKeyIsOnlyForRootWhateverItsMode(t *testing.T) {
	key := func(middle string) string {
		lines := strings.Repeat("b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZWQy\n", 5)
		return "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n" + lines + middle + "\n" + lines + "-----END OPENSSH PRIVATE KEY-----\n"
	}
	for what, texts := range map[string][2]string{"added": {"none\n", key(canary)}, "rotated": {key("AAAAAA"), key(canary)}, "removed": {key(canary), "none\n"}} {
		node := staged(t, "/k: {file.managed: [source: salt://k]}", map[string]string{"k": "0644 " + texts[0]})
		node.Put("k", texts[1])
		onlyForRoot(t, "dry run, "+what, node.DryRun(), true)
		onlyForRoot(t, what, node.Apply(), true)
	}
}
