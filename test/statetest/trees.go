package statetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// RandomStates returns an SLS file of twelve file states on a few paths, some with requisites. Its tree needs salt://folder.
func RandomStates(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path := func() string { return "$DIR/" + pick("a", "b", "a/a", "a/b", "b/c", "a/b/c") }
	flag := func() string { return pick("True", "False") }
	var sls strings.Builder
	for i := range 12 {
		body := pick(
			"file.managed: [contents: "+pick("x", "y")+", mode: "+pick("644", "600")+", makedirs: "+flag(),
			"file.managed: [source: "+path()+", replace: "+flag(),
			"file.directory: [mode: "+pick("755", "700")+", makedirs: "+flag()+", force: "+flag()+", clean: "+flag(),
			"file.directory: [dir_mode: 750, file_mode: 640, recurse: [mode]",
			"file.symlink: [target: "+path()+", force: "+flag(),
			"file.symlink: [target: "+path()+", backupname: old, force: True",
			"file.absent: [order: "+fmt.Sprint(10000+i),
			"file.append: [text: "+pick("x", "z"),
			"file.replace: [pattern: x, repl: z, backup: .bak",
			"file.recurse: [source: 'salt://folder', clean: "+flag(),
		)
		if i > 0 && random.IntN(3) == 0 {
			body += fmt.Sprintf(", %s: [s%d]", pick("require", "onchanges", "onfail", "prereq", "require_in"), random.IntN(i))
		}
		fmt.Fprintf(&sls, "s%d: {%s, name: %s]}\n", i, body, path())
	}
	return sls.String()
}

const reloading = `
conf:
  file.managed: [name: $DIR/conf, contents: one]
reload:
  cmd.FUNCTION:
    - name: test ! -e $DIR/broken && echo reloaded >> $DIR/log
    - REQUISITE: [file: conf]
`

// ReloadingBy returns an SLS file in which a cmd function reacts to a file. It fails while $DIR/broken exists.
func ReloadingBy(function, requisite string) string {
	return strings.NewReplacer("FUNCTION", function, "REQUISITE", requisite).Replace(reloading)
}
