package fleet

import (
	"testing"

	"kmaster/internal/api/planfile"
	"kmaster/internal/ui/cli"
	"kmaster/test/must"
)

func TestArgumentsMayRepeatAPlanButNotContradictIt(t *testing.T) {
	plan := planfile.Head{SLS: []string{"web"}, Target: "w*", Prune: true}
	for _, c := range []struct {
		args []string
		want string
	}{
		{nil, ""},
		{[]string{"web", "--target=w*", "--prune"}, ""},
		{[]string{"db"}, "the list of SLS files"},
		{[]string{"--target=*"}, "--target"},
		{[]string{"--set=a=1"}, "--set"},
		{[]string{"--prune=false"}, "--prune"},
		{[]string{"--pillar=p"}, "the tree, and so --pillar,"},
	} {
		cmd, _, _ := captured()
		p := &plans{apply: newApply(cmd)}
		p.tree = cli.AddTreeFlags(cmd)
		p.define(cmd, nil)
		must.Succeed(t, cmd.ParseFlags(c.args))
		must.Equal(t, "the contradiction", p.contradiction(cmd, plan, cmd.Flags().Args()), c.want)
	}
}
