package git_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestFunctions(t *testing.T) {
	r := newRepository(t)
	r.sh("git clone -q up app; commit up 3; git -C up branch next; git -C up tag v3")
	r.Answers(map[string]string{
		"git.current_branch('$DIR/app')":    "main",
		"git.revision('$DIR/app', 'main~')": r.sh("git -C up rev-parse main~2"),
		"git.revision('$DIR/app', '--all')": "error: dash",
		"git.current_branch('$DIR/none')":   "error: cannot change to",
	})
	r.Put("main.sls", "x: {module.run: [git.fetch: [cwd: $DIR/app]]}\ny: {module.run: [git.checkout: [cwd: $DIR/app, rev: origin/next, opts: -b mine]]}")
	fetched := fmt.Sprint(r.Apply("changed x", "changed y").States[0].Changes)
	for _, want := range []string{"new branches:[next]", "new tags:[v3]", "updated branches:map[main:"} {
		if !strings.Contains(fetched, want) {
			t.Errorf("%s lacks %s", fetched, want)
		}
	}
	r.expect("cat app/f; git -C app branch --show-current", "3 mine")
}
