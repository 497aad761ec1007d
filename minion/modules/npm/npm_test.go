package npm_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

// fakeNPM knows version 2.0.0 of every package but ghost. With no name, it installs dep.
const fakeNPM = `
verb=$1; for name; do :; done; [ $# != 1 ] || name=dep
root=node_modules; [ "$2" != --global ] || root=$DIR/global
case $verb in
  root) echo $root ;;
  install) echo "$*" >$DIR/log; name=${name%@[!/]*.*}; name=${name%@latest}; [ $name != ghost ] || exit 0
    mkdir -p $root/$name; echo '{"version": "2.0.0"}' >$root/$name/package.json ;;
  uninstall) rm -r $root/$name ;;
esac`

func node(t *testing.T, sls string) *statetest.Node {
	n := statetest.New(t, sls)
	n.Program("npm", fakeNPM)
	n.Seed(map[string]string{
		"global/@scope/old/package.json": `0644 {"version": "1.2.3"}`, "global/new/package.json": `0644 {"version": "2.0.0"}`,
		"app/package.json": `0644 {"dependencies": {"dep": "^2"}}`,
	})
	return n
}

func TestARangeThatIsMetNeedsNoInstall(t *testing.T) {
	n := node(t, "x: {npm.installed: [pkgs: ['@scope/old', '@scope/old@^1.1', '@scope/old@1', '@scope/old@1.2.x', 'new@>=1 <3 || 5']]}")
	before := n.Files()
	n.Apply("ok x")
	n.ExpectFiles(before)
}

func TestStatesConverge(t *testing.T) {
	for _, sls := range []string{
		"x: {npm.installed: [name: a@2.0.0, dir: $DIR/app]}", "x: {npm.removed: [name: '@scope/old']}", "x: {npm.bootstrap: [name: $DIR/app]}",
	} {
		node(t, sls).Converges()
	}
}

func TestATagIsUnknownAndThenNoChange(t *testing.T) {
	n := node(t, "x: {npm.installed: [name: new@latest, registry: 'https://u:p@h']}")
	n.DryRun("unknown x")
	n.Apply("ok x")
	if got := n.Files()["log"]; !strings.HasSuffix(got, " install --global -- new@latest\n") {
		t.Errorf("npm got %q", got)
	}
}

func TestFailures(t *testing.T) {
	node(t, "ghost: npm.installed").Apply("failed ghost")
	node(t, "x: {npm.installed: [name: --force]}").Refuses("dash")
	node(t, "x: {npm.installed: [dir: $DIR/none]}").Refuses("does not exist")
}
