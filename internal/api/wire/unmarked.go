package wire

import (
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
)

// markAll is for the result of a minion that does not say which text is private: all that may be a file's text or a command's output is.
func markAll(node *report.Node) {
	for _, problems := range []diag.List{node.Errors, node.Warnings} {
		for i, problem := range problems {
			if strings.Contains(problem.Message, "\n") { // further lines are a diff, or an excerpt
				problems[i].PrivateFrom = 2
			}
		}
	}
	for i := range node.States {
		s := &node.States[i]
		module, _, _ := strings.Cut(s.Function, ".")
		handlesText := slices.Contains([]string{"alias", "cloudconfig", "cron", "file", "git", "host", "ini", "ssh_auth", "ssh_known_hosts"}, module)
		mayQuoteCommand := module == "module" || s.Function == "check.command"
		s.PrivateChanges = s.IsExec() || hasDiff(s.Changes) ||
			len(s.Changes) > 0 && (module == "cmd" || mayQuoteCommand || strings.HasPrefix(module, "ssh_") || strings.HasPrefix(s.Function, "git.config"))
		s.PrivateComment = (handlesText || mayQuoteCommand) && (s.Status == report.Failed || s.Status == report.Unknown || strings.Contains(s.Comment, "\n"))
	}
}

func hasDiff(changes report.Changes) bool {
	for key, change := range changes {
		if nested, ok := change.(report.Changes); ok && hasDiff(nested) || !ok && key == "diff" {
			return true
		}
	}
	return false
}
