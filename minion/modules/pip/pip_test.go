package pip_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

// fakePython has its packages in $DIR/site. Its pip logs its arguments, and knows version 2.0 of every plain name.
const fakePython = `
[ "$1" != -B ] || { echo '{"path": ["$DIR/site"], "variables": {"python_version": "3.13"}}'; exit; }
shift 2; echo "$*" >>$DIR/log; verb=$1; shift
for name; do case $verb$name in
  installghost) ;;
  installbroken) echo "cannot reach $PIP_PROXY" >&2; exit 1 ;;
  install-*|uninstall-*|install/*) ;;
  install*) mkdir -p $DIR/site/${name%%[=<>]*}.dist-info; printf 'Name: %s\nVersion: 2.0\n' ${name%%[=<>]*} >$DIR/site/${name%%[=<>]*}.dist-info/METADATA ;;
  uninstall*) rm -r $DIR/site/$name.dist-info ;;
esac; done`

const commit = "0123456789012345678901234567890123456789"

func node(t *testing.T, sls string) *statetest.Node {
	n := statetest.New(t, sls)
	n.Program("python3", fakePython)
	n.Seed(map[string]string{
		"site/pip.dist-info/METADATA":           "0644 Name: pip\nVersion: 25.0\n",
		"site/Old_One.dist-info/METADATA":       "0644 Name: Old_One\r\nVersion: 1.0\r\nRequires-Dist: more; extra == 'all'\r\n\r\nName: other\r\n",
		"site/cloned.dist-info/METADATA":        "0644 Name: cloned\nVersion: 1.0\n",
		"site/cloned.dist-info/direct_url.json": `0644 {"url": "https://h/c.git", "vcs_info": {"commit_id": "` + commit + `", "requested_revision": "main"}}`,
	})
	return n
}

func TestPipDoesNotRunWhenAllIsInstalled(t *testing.T) {
	n := node(t, `
a: {pip.installed: [pkgs: ['old-one >=0.9, <2', 'absent; python_version < "3"', 'git+https://u:p@h/c.git@`+commit+`']]}
b: {pip.installed: [name: old.one==1, upgrade: True]}
c: {pip.installed: [requirements: 'salt://r/a.txt']}
d: {pip.installed: [pkgs: []]}
e: {pip.removed: [name: old-one>1]}`)
	n.Put("r/a.txt", "\ufeff# pins\r\n--index-url https://h\r\nold_one==1.0 \\\r\n  --hash=sha256:00\r\n-r b.txt\r\n")
	n.Put("r/b.txt", "pip # any\n")
	before := n.Files()
	n.Apply("ok a", "ok b", "ok c", "ok d", "ok e")
	n.ExpectFiles(before)
}

func TestOnlyWhatIsLackingIsInstalled(t *testing.T) {
	n := node(t, "x: {pip.installed: [pkgs: [old-one, new==2.0], index_url: 'https://u:p@h', extra_args: [--pre]]}")
	n.Converges()
	if got := n.Files()["log"]; !strings.HasSuffix(got, " install --pre new==2.0\n") {
		t.Errorf("pip got %q", got)
	}
}

func TestRemoved(t *testing.T) { node(t, "x: {pip.removed: [name: old-one]}").Converges() }

func TestWhatOnlyPipKnowsIsUnknownAndThenNoChange(t *testing.T) {
	n := node(t, "x: {pip.installed: [name: $DIR/project]}")
	n.Seed(map[string]string{
		"site/p.dist-info/METADATA":        "0644 Name: p\nVersion: 1\n",
		"site/p.dist-info/direct_url.json": `0644 {"url": "file://$DIR/project", "dir_info": {}}`,
	})
	n.DryRun("unknown x")
	n.Apply("ok x")
}

func TestFailures(t *testing.T) {
	for arguments, want := range map[string]string{
		"name: ghost":                            "still not as declared",
		"name: broken, proxy: 'me:hunter2@h:80'": "cannot reach http://h:80",
		"name: a=1":                              "want versions such as",
		"name: --user":                           "extra_args",
		"requirements: 'salt://loop.txt'":        "include itself",
		"requirements: $DIR/none.txt":            "requirements: ",
		"name: a, bin_env: $DIR/none":            "no Python or pip",
		"name: a, mirrors: x":                    "mirrors",
	} {
		n := node(t, "x: {pip.installed: ["+arguments+"]}")
		n.Put("loop.txt", "-r loop.txt")
		if said := statetest.Describe(n.Apply("failed x")); !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
			t.Errorf("%s: want %q in %s", arguments, want, said)
		}
	}
}

func TestAnUnfinishedEnvironmentIsMadeAndNoOtherFolderIsCleared(t *testing.T) {
	for _, sls := range []string{"x: {virtualenv.managed: [name: $DIR/v]}", "x: {virtualenv.manage: [name: $DIR/v]}"} {
		n := node(t, sls)
		n.Program("virtualenv", `[ $# = 1 ] && touch $1/bin/activate`)
		n.Seed(map[string]string{"v/bin/python": "0755 "})
		n.Converges()
	}
	n := node(t, "x: {virtualenv.managed: [name: $DIR/site, clear: True]}")
	n.Program("virtualenv", `[ $# = 1 ]`)
	n.Apply("changed x")
}

func TestUpToDate(t *testing.T) {
	n := node(t, "x: {pip.uptodate: []}")
	n.Program("python3", `[ "$3" != list ] || { echo '[{"name": "new"}, {"name": "cloned"}]'; exit; }
[ "$3" != install ] || set -- -m pip install $(echo "$*" | grep -ow -e new -e cloned)`+fakePython)
	n.Seed(map[string]string{"site/new.dist-info/METADATA": "0644 Name: new\nVersion: 1.0\n"})
	n.DryRun("unknown x")
	if changes := n.Apply("changed x").States[0].Changes; len(changes) != 1 || changes["new"] == nil {
		t.Errorf("got %v", changes)
	}
	n.Apply("ok x")
}

func TestFunctions(t *testing.T) {
	node(t, "").Answers(map[string]string{
		"pip.list('old')": "{'Old_One': '1.0'}", "pip.is_installed('old-one')": "True", "pip.is_installed('old')": "False", "pip.version()": "25.0",
	})
}
