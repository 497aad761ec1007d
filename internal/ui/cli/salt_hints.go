package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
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

func inPlaceOfSalts(word string) string {
	switch word {
	case "state.apply", "state.highstate", "state.sls", "highstate":
		return "`kmaster apply --target EXPR`, or `kminion apply` with no master"
	case "test.ping":
		return "`kmaster ping --target EXPR`"
	case "cmd.run":
		return "`kmaster exec --target EXPR --shell -- CMD`"
	case "grains.items", "grains.get":
		return "`kmaster nodes show ID`"
	case "--local":
		return "`kminion apply`"
	case "test=":
		return "--dry-run"
	case "pillar=":
		return "--set a:b=value"
	case "--async":
		return "--detach"
	case "--out":
		return "--output"
	case "-C", "-E", "-G", "-L":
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
