package e2e

import (
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// team is a fleet of w1 and w2, with the checkouts ann and bob at one commit, which the fleet runs.
type team struct {
	*harness.Cluster
	t *testing.T
}

func newTeam(t *testing.T) team {
	c, _ := fleet(t, greeting, "w1", "w2")
	m := team{c, t}
	c.Write("ann/top.sls.yaml", "base: {'*': [main]}\n")
	c.Write("ann/states/main.sls", greeting)
	m.Git("ann", "init", "-q", "-b", "main")
	m.say("one")
	m.Git(".", "clone", "-q", "ann", "bob")
	m.apply("ann").Expect(0)
	return m
}

func (m team) commit(dir, name, text string) {
	m.t.Helper()
	m.Write(dir+"/"+name, text)
	m.Git(dir, "add", ".")
	m.Git(dir, "commit", "-qm", "change "+name)
}

// say commits the word that the nodes write.
func (m team) say(word string) {
	m.t.Helper()
	m.commit("ann", "states/main.sls", strings.Replace(greeting, "hello", word, 1))
}

func (m team) apply(dir string, flags ...string) harness.Result {
	m.t.Helper()
	return m.Kmaster(append([]string{"apply", "--tree", dir}, flags...)...)
}

func (m team) wantWord(word string) {
	m.t.Helper()
	must.Equal(m.t, "the word on w1", m.Read("w1.out"), word+"\n")
}

func TestACheckoutThatIsBehindIsRefused(t *testing.T) {
	m := newTeam(t)
	m.say("two")
	m.apply("ann").Expect(0)
	m.apply("bob", "--yes").Expect(1, "that commit is not here", "--allow-behind")
	m.Git("bob", "fetch", "-q")
	m.apply("bob").Expect(1, "1 commit behind")
	m.apply("bob", "main").Expect(1, "1 commit behind")
	m.commit("bob", "states/other.sls", "")
	m.apply("bob").Expect(1, "1 commit behind")
	m.apply("bob", "--dry-run").Expect(0, "warning", "1 commit behind")
	m.apply("bob", "--dry-run", "--save-plan", "plan.json").Expect(1, "--allow-behind")
	m.apply(".").Expect(1, "in no git commit")
	m.wantWord("two")

	m.Kmaster("rollback").Expect(0)
	m.wantWord("one")
	m.apply("ann").Expect(0)
	m.apply("bob", "--allow-behind").Expect(0, "warning")
	m.wantWord("one")
}

func TestACheckoutIsHeldToWhatItsTargetRuns(t *testing.T) {
	for name, sls := range map[string][]string{"the top file": nil, "a named SLS": {"main"}} {
		t.Run(name, func(t *testing.T) {
			m := newTeam(t)
			m.apply("bob", "--dry-run", "--save-plan", "plan.json").Expect(0)
			m.say("hotfix")
			m.apply("ann", append(sls, "--target", "w1")...).Expect(0)
			m.apply("bob").Expect(1, "behind")
			m.Kmaster("apply", "--plan", "plan.json").Expect(1, "take back")
			m.apply("bob", "--target", "w2").Expect(0)
			m.wantWord("hotfix")
		})
	}
}

func TestARevertIsNotTakenForARewrite(t *testing.T) {
	m := newTeam(t)
	m.say("bad")
	m.Git("bob", "pull", "-q")
	m.Git("ann", "revert", "--no-edit", "HEAD")
	m.apply("ann").Expect(0)
	m.apply("bob").Expect(1, "behind")
	m.Git("bob", "fetch", "-q")
	m.apply("bob").Expect(1, "behind")
	m.wantWord("one")
}

func TestTheSameFilesKeepTheFleetsCommit(t *testing.T) {
	m := newTeam(t)
	m.say("two")
	m.apply("ann").Expect(0)
	m.Write("copy/top.sls.yaml", m.Read("ann/top.sls.yaml"))
	m.Write("copy/states/main.sls", m.Read("ann/states/main.sls"))
	m.apply("copy").Expect(0)
	m.apply("bob").Expect(1, "behind")
}

func TestARewrittenBranchIsNotRefused(t *testing.T) {
	branch := func(t *testing.T) team {
		m := newTeam(t)
		m.Git("ann", "switch", "-qc", "fix")
		m.say("two")
		m.commit("ann", "states/fix.sls", "# a fix\n")
		m.apply("ann").Expect(0)
		m.Git("ann", "switch", "-q", "main")
		return m
	}
	squash := func(m team) {
		m.Git("ann", "merge", "-q", "--squash", "fix")
		m.Git("ann", "commit", "-qm", "squashed")
	}
	t.Run("rebased", func(t *testing.T) {
		m := branch(t)
		m.commit("ann", "states/other.sls", "# other\n")
		m.Git("ann", "cherry-pick", "fix^")
		m.apply("ann").Expect(1, "behind")
		m.Git("ann", "cherry-pick", "fix")
		m.apply("ann").Expect(0)
	})
	t.Run("squashed onto other work", func(t *testing.T) {
		m := branch(t)
		m.commit("ann", "states/other.sls", "# other\n")
		squash(m)
		m.say("three")
		m.apply("ann").Expect(0)
	})
	t.Run("squashed, in a clone that never had the branch", func(t *testing.T) {
		m := branch(t)
		m.Env = append(m.Env, "GIT_COMMITTER_DATE=2090-01-01T00:00:00Z")
		squash(m)
		m.say("three")
		m.Git(".", "clone", "-q", "--single-branch", "file://"+m.Path("ann"), "ci")
		m.apply("ci").Expect(0)
		m.wantWord("three")
	})
}

func TestAShallowCloneMustShowTheFleetsCommit(t *testing.T) {
	m := newTeam(t)
	m.say("two")
	m.Git(".", "clone", "-q", "--depth=1", "file://"+m.Path("ann"), "next")
	m.apply("next").Expect(0)
	m.say("three")
	m.say("four")
	m.Git(".", "clone", "-q", "--depth=1", "file://"+m.Path("ann"), "later")
	m.apply("later").Expect(1, "git fetch --unshallow")
	m.Git("later", "fetch", "-q", "--unshallow")
	m.apply("later").Expect(0)
}

func TestOnlyItsAuthorTakesBackAnUncommittedChange(t *testing.T) {
	m := newTeam(t)
	m.Kmaster("users", "add", "bob", "--role", "operator").Expect(0)
	m.Write("ann/states/main.sls", strings.Replace(greeting, "hello", "hotfix", 1))
	m.apply("ann").Expect(0)
	m.apply("bob", "--config", "bob.yaml").Expect(1, "not committed")
	m.Git("ann", "checkout", "-q", ".")
	m.apply("ann").Expect(0)
}

func TestAPillarSubmoduleMustBeCheckedOut(t *testing.T) {
	m := newTeam(t)
	m.Git(".", "init", "-q", "private")
	m.commit("private", "top.sls", "")
	m.Git("ann", "submodule", "-q", "add", m.Path("private"), "pillar")
	m.Git("ann", "commit", "-qm", "pillar")
	m.Git("bob", "pull", "-q")
	m.apply("bob").Expect(1, "git submodule update --init")
	m.Git("bob", "submodule", "-q", "update", "--init")
	m.apply("bob").Expect(0)
}
