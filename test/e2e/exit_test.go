package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// inEveryFormat runs a command once for each format. Whatever it prints as JSON must parse.
func inEveryFormat(t *testing.T, c *harness.Cluster, code int, says, line string) {
	t.Helper()
	words := strings.Fields(line)
	var runs []*harness.Process
	formats := []string{"text", "json", "salt"}
	for _, format := range formats {
		c.Env = append(c.Env, "KMASTER_OUTPUT="+format, "KMINION_OUTPUT="+format)
		runs = append(runs, c.Start(words[0], words[1:]...))
		c.Env = c.Env[:len(c.Env)-2]
	}
	for i, run := range runs {
		result := run.Wait().Expect(code, says)
		if formats[i] != "text" && result.Stdout != "" && !json.Valid([]byte(result.Stdout)) {
			t.Fatalf("%s -o %s printed:\n%s", line, formats[i], result.Stdout)
		}
	}
}

func TestAFaultInTheTreeExitsWith1(t *testing.T) {
	for name, fault := range map[string]struct{ sls, says string }{
		"failed state": {"a:\n  test.fail_without_changes:\n    - comment: broken on purpose\n" + greeting, "broken on purpose"},
		"render error": {"{{ no_such_variable }}\n", "no_such_variable"},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := fleet(t, fault.sls, "w1")
			job := detach(c)
			for _, line := range []string{
				"kmaster apply --dry-run --exit-code", "kmaster apply", "kmaster jobs watch " + job,
				"kminion apply --data-dir local --dry-run --exit-code", "kminion apply --data-dir local",
			} {
				inEveryFormat(t, c, 1, fault.says, line)
			}
			inEveryFormat(t, c, 0, fault.says, "kmaster jobs show "+job)
		})
	}
}

func TestASilentNodeExitsWith3UnlessSomethingFailed(t *testing.T) {
	c, minions := fleet(t, greeting, "w1", "w2")
	stop(c, "w2", minions["w2"])
	c.Env = append(c.Env, "KMASTER_WAIT=1s")
	for _, line := range []string{"apply --dry-run --exit-code", "ping", "exec --target * true", "apply"} {
		inEveryFormat(t, c, 3, "unreachable", "kmaster "+line)
	}
	inEveryFormat(t, c, 3, "unreachable", "kmaster jobs watch "+detach(c))
	inEveryFormat(t, c, 1, "unreachable", "kmaster exec --target * false")
}

func TestMatchingNoNodeExitsWith1(t *testing.T) {
	c, minions := fleet(t, greeting, "w1")
	stop(c, "w1", minions["w1"])
	for flags, says := range map[string]string{"--target role:none": "no node matched", "--target w1 --skip-offline": "offline", "--target (": "a term should follow"} {
		for _, line := range []string{"apply " + flags, "apply --detach " + flags, "ping " + flags, "exec " + flags + " true"} {
			inEveryFormat(t, c, 1, says, "kmaster "+line)
		}
	}
	must.Equal(t, "jobs", len(jobs(c)), 0)
}

func TestNoMasterExitsWith1(t *testing.T) {
	c, _ := fleet(t, greeting)
	c.Master.Kill()
	c.Env = append(c.Env, "KMASTER_WAIT=1s")
	for _, line := range []string{"apply", "ping", "exec --target * true", "jobs watch 0123456789abcdef", "jobs show 0123456789abcdef"} {
		inEveryFormat(t, c, 1, "no master answered at "+c.Address, "kmaster "+line)
	}
	for _, line := range []string{"nodes", "jobs", "revisions", "token list", "token create"} {
		must.Equal(t, "stdout", c.Kmaster(strings.Fields(line+" -o json")...).Expect(1, "no master answered").Stdout, "")
	}
}

func TestAnInvalidCallExitsWith1(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	for line, says := range map[string]string{
		"aply":                        `did you mean "apply"?`,
		"nodes lst":                   `did you mean "list"?`,
		"apply --dryrun":              "did you mean --dry-run?",
		"apply -o yaml":               "must be one of text, json, salt",
		"apply --tree master":         "is not a tree",
		"apply absent":                `no SLS "absent"`,
		"apply --set novalue":         "--set",
		"apply --detach --exit-code":  "--detach",
		"apply --config=":             "no credentials",
		"jobs show":                   "usage: kmaster jobs show ID",
		"jobs watch 0123456789abcdef": "0123456789abcdef",
		"nodes show w9":               "w9",
		"nodes remove w9":             "w9",
		"nodes set w1":                "nothing to set",
		"token create --uses 0":       "--uses",
	} {
		c.Kmaster(strings.Fields(line)...).Expect(1, says)
	}
	must.Equal(t, "an invalid call wrote a file", c.Exists("w1.out"), false)
}
