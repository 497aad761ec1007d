package git_test

import "testing"

func TestPresent(t *testing.T) {
	r := newRepository(t)
	r.sh("mkdir full template; touch full/junk template/mark")
	r.Put("main.sls", "$DIR/full: git.present")
	r.Refuses("force: True")
	r.Put("main.sls", "$DIR/a: {git.present: [shared: friends]}")
	r.Refuses("shared: want")
	r.Put("main.sls", `$DIR/full: {git.present: [force: true, shared: 0660, template: $DIR/template]}
$DIR/work: {git.present: [bare: false, separate_git_dir: $DIR/apart]}`)
	r.Converges()
	r.expect("test ! -e full/junk; ls full/mark apart/HEAD; git -C full config core.sharedRepository; git -C work config core.bare",
		"apart/HEAD full/mark 0660 false")
}
