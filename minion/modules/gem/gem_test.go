package gem_test

import (
	"testing"

	"kmaster/test/statetest"
)

const fakeGem = `
case "$1 $2" in
  'list --local') [ $# = 2 ] && cat $DIR/gems/* || { [ "$6" = '--version=~> 1' ] && echo true || echo false; } ;;
  'install ghost') ;;
  install*) echo "$2 (2.0)" >$DIR/gems/$2 ;;
  uninstall*) rm $DIR/gems/$2 ;;
  'sources --list') echo '*** CURRENT SOURCES ***'; cat $DIR/sources ;;
  'sources --add') echo $3 >>$DIR/sources ;;
  'sources --remove') grep -vxF $3 $DIR/sources >$DIR/left; mv $DIR/left $DIR/sources ;;
esac`

func node(t *testing.T, sls string) *statetest.Node {
	n := statetest.New(t, sls)
	n.Program("gem", fakeGem)
	n.Seed(map[string]string{"gems/old": "0644 old (1.1 x86_64-linux, 1.0)\n", "gems/json": "0644 json (default: 2.9)\n", "sources": "0644 https://u:p@h/\n"})
	return n
}

func TestStatesConverge(t *testing.T) {
	for _, sls := range []string{
		"old: {gem.installed: [version: '2.0', gem_bin: gem]}", "old: {gem.removed: [gem_bin: gem]}",
		"https://other: {gem.sources_add: [gem_bin: gem]}", "https://u:p@h: {gem.sources_remove: [gem_bin: gem]}",
	} {
		node(t, sls).Converges()
	}
}

func TestAnyInstalledVersionMayMeetTheState(t *testing.T) {
	n := node(t, `
a: {gem.installed: [name: old, version: '1.1', gem_bin: gem]}
b: {gem.installed: [name: old, version: '~> 1', gem_bin: gem]}
c: {gem.installed: [name: json, version: 2.9, gem_bin: gem]}`)
	n.Apply("ok a", "ok b", "ok c")
	n.Answers(map[string]string{"gem.list('js', gem_bin='gem')": "{'json': ['default: 2.9']}", "gem.sources_list(gem_bin='gem')": "['https://h/']"})
}

func TestFailures(t *testing.T) {
	node(t, "ghost: {gem.installed: [gem_bin: gem]}").Apply("failed ghost")
	node(t, "json: {gem.removed: [gem_bin: gem]}").Refuses("a part of Ruby")
}
