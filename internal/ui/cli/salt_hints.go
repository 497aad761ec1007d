package cli

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/internal/base/shellquote"
)

// saltHint says what to type in place of the first of words that is a habit from Salt's command line, if one is.
func saltHint(words ...string) string {
	for _, word := range words {
		if ours := inPlaceOfSalts(word); ours != "" {
			return "; for Salt's " + word + ", use " + ours
		}
	}
	return ""
}

// otherCommandFor returns the command that does the work of one of Salt's functions, for those that are no function here.
func otherCommandFor(function string) string {
	switch function {
	case "state.apply", "state.highstate", "state.sls", "highstate":
		return "`kmaster apply --target EXPR`, or `kminion apply` with no master"
	case "state.orchestrate", "state.orch", "orchestrate":
		return "`kmaster run SLS`"
	case "state.event":
		return "`kmaster events --follow`"
	case "state.show_highstate", "state.show_lowstate", "state.show_sls", "state.show_top":
		return "`kmaster render`"
	case "jobs.list_jobs", "jobs.lookup_jid", "jobs.active", "saltutil.running":
		return "`kmaster jobs`"
	case "manage.up", "manage.down", "manage.status":
		return "`kmaster nodes`"
	case "pillar.show_pillar":
		return "`kmaster pillar ID`"
	case "saltutil.refresh_pillar", "saltutil.sync_all":
		return "`kmaster apply`, which brings nodes the tree and its pillar"
	}
	return ""
}

// saltFunction matches a word such as pkg.version, and not a node such as web1.example.com.
var saltFunction = regexp.MustCompile(`^[a-z][a-z_]*\.[a-zA-Z][a-zA-Z0-9_]*$`)

// saltCommandHint says what to type in place of a whole command line of salt, salt-call or salt-run. It repeats no
// argument, which may be a secret.
func saltCommandHint(program string, words []string) string {
	if hint := cmp.Or(saltHint(words[1:]...), saltHint(words[0])); hint != "" {
		return hint
	}
	if len(words) > 1 && slices.Contains([]string{"salt", "salt-call"}, words[0]) {
		words = words[1:]
	}
	isMinion := program == "kminion"
	target, at := "EXPR", slices.IndexFunc(words, saltFunction.MatchString)
	if len(words) > 1 && saltFunction.MatchString(words[1]) && !isMinion {
		target, at = shellquote.Quote(words[0]), 1
	}
	if at < 0 && slices.Contains([]string{"salt", "salt-call"}, words[0]) {
		return "; for Salt's " + words[0] + ", use `kmaster call --target EXPR FUNCTION`, or `kminion call FUNCTION` with no master"
	} else if at < 0 {
		return ""
	}
	function, line := words[at], words[at]
	if at+1 < len(words) {
		line += " ..."
	}
	ours := "`kmaster call --target " + target + " " + line + "`"
	switch {
	case isMinion:
		ours = "`kminion call " + line + "`"
	case function == "test.ping":
		ours = "`kmaster ping --target " + target + "`, or " + ours
	case function == "cmd.run":
		ours += ", or `kmaster exec --target " + target + " --shell -- CMD`"
	}
	return "; for Salt's " + function + ", use " + ours
}

func inPlaceOfSalts(word string) string {
	if ours := otherCommandFor(word); ours != "" {
		return ours
	}
	switch word {
	case "salt-run":
		return "`kmaster run SLS` for an orchestration; there are no runners"
	case "salt-key":
		return "`kmaster token create` and `kmaster nodes`"
	case "--local":
		return "`kminion apply` or `kminion call`, which need no master"
	case "--file-root":
		return "--states"
	case "--pillar-root":
		return "--pillar"
	case "-b", "--batch-size":
		return "--batch"
	case "--batch-wait":
		return "--soak"
	case "--failhard":
		return "--batch, which stops at the first failure"
	case "-g":
		return "`kminion call grains.items`"
	case "test=":
		return "--dry-run"
	case "pillar=":
		return "--set a:b=value"
	case "--async":
		return "--detach"
	case "--out":
		return "--output"
	case "-C", "-E", "-G", "-I", "-L", "-N", "-P", "-S":
		return "--target, with a compound expression such as 'G@os:Debian' or 'L@web1,web2'"
	}
	return ""
}

var saltKeyword = regexp.MustCompile(`^[a-z_]+=`)

// refuseSaltArguments stops what Salt would not take for the name of an SLS, before it becomes a job that fails on every node.
func refuseSaltArguments(_ *cobra.Command, names []string) error {
	for _, name := range names {
		if keyword := saltKeyword.FindString(name); keyword != "" {
			return Usagef("%s is not the name of an SLS%s", keyword, saltHint(keyword)) // its value may be a secret
		}
		if strings.Contains(name, ",") {
			return Usagef("%q is not the name of an SLS; separate names with spaces", name)
		}
	}
	return nil
}
