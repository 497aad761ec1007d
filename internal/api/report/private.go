package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
)

// Private text is that of a file which not everyone on its node may read or which holds a private key, the output of
// a command, the arguments of an exec or a call, and most of what calls return.
// It is for those who are root on the node. Everyone else, and every format made for publishing, gets Node.Public.

// The one state of an exec's result has this ID and function, and no SLS.
const (
	ExecID       = "exec"
	ExecFunction = "cmd.run"
)

// PrivateArguments stands for the arguments of an exec or a call.
const PrivateArguments = "<private arguments>"

// attributes are the keys of changes that say what became of a file, and nothing of its text.
var attributes = []string{"newfile", "mode", "user", "group", "removed", "directory", "cmd"}

var (
	plainProgram = regexp.MustCompile(`^[\w./+-]+$`)
	plainEnding  = regexp.MustCompile(`^(the command )?(exited with code -?\d+|timed out after [\w.µ]+)$`)
)

// Public returns the result with a count of lines in place of all private text. It leaves n as it is.
func (n Node) Public() Node {
	n.Errors, n.Warnings, n.States = publicProblems(n.Errors), publicProblems(n.Warnings), slices.Clone(n.States)
	for i, state := range n.States {
		n.States[i] = state.Public()
	}
	if !n.PublicReturn {
		n.Return, n.PublicReturn = publicReturn(n.Return), len(n.Return) > 0
	}
	return n
}

// IsExec reports whether the state is the result of an exec.
func (s State) IsExec() bool { return s.ID == ExecID && s.Function == ExecFunction && s.SLS == "" }

// Public returns the state with a count of lines in place of all private text.
func (s State) Public() State {
	if s.IsExec() && s.PrivateChanges {
		s.Name = strings.Join(PublicArgv(strings.SplitN(s.Name, " ", 2)), " ")
		s.PrivateComment = s.Status != Skipped
	}
	if s.PrivateChanges {
		s.Changes = publicChanges(s.Changes)
	}
	if s.PrivateComment && !plainEnding.MatchString(s.Comment) {
		s.Comment = CountLines(s.Comment)
	}
	s.PrivateChanges, s.PrivateComment = false, false
	return s
}

// PublicArgv returns the program of an exec without its arguments. A first word that is no plain name goes too.
func PublicArgv(argv []string) []string {
	switch {
	case len(argv) > 0 && !plainProgram.MatchString(argv[0]):
		return []string{PrivateArguments}
	case len(argv) > 1:
		return []string{argv[0], PrivateArguments}
	}
	return argv
}

// CountLines returns what stands for a private text, such as "<private: 3 lines>". An empty text stays empty.
func CountLines(text string) string {
	if text == "" {
		return ""
	}
	return "<private: " + lines(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1) + ">"
}

// CountDiff returns what stands for a private diff, such as "<private: 2 lines added, 1 removed>".
// The few words that take the place of a diff, such as "New file", stay.
func CountDiff(diff string) string {
	if !strings.Contains(diff, "\n") {
		return diff
	}
	added, removed, inHunk := 0, 0, false
	all := strings.Split(diff, "\n")
	for i, line := range all {
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case i+2 < len(all) && strings.HasPrefix(line, "--- ") && strings.HasPrefix(all[i+1], "+++ ") && strings.HasPrefix(all[i+2], "@@"):
			inHunk = false // the head of another file's diff
		case inHunk && strings.HasPrefix(line, "+"):
			added++
		case inHunk && strings.HasPrefix(line, "-"):
			removed++
		}
	}
	least := ""
	if strings.HasSuffix(diff, " [cut]") {
		least = "at least "
	}
	return fmt.Sprintf("<private: %s%s added, %d removed>", least, lines(added), removed)
}

func lines(count int) string {
	if count == 1 {
		return "1 line"
	}
	return fmt.Sprintf("%d lines", count)
}

// publicChanges keeps only what is known to hold no text. Even a key may: ssh_auth has one for each line.
func publicChanges(changes Changes) Changes {
	if len(changes) == 0 {
		return changes
	}
	public, dropped := Changes{}, 0
	for key, change := range changes {
		text, isText := change.(string)
		nested, isNested := change.(Changes)
		switch {
		case isNested:
			public[key] = publicChanges(nested)
		case isText && key == "diff":
			public[key] = CountDiff(text)
		case isText && (key == "stdout" || key == "stderr"):
			public[key] = CountLines(text)
		case isFigure(change) || slices.Contains(attributes, key):
			public[key] = change
		default:
			dropped++
		}
	}
	if _, counted := public["diff"]; dropped > 0 && !counted {
		public["diff"] = "<private: " + lines(dropped) + " changed>"
	}
	return public
}

func isFigure(change any) bool {
	switch change.(type) {
	case bool, int, float64:
		return true
	}
	return false
}

func publicProblems(problems diag.List) diag.List {
	problems = slices.Clone(problems)
	for i, problem := range problems {
		if problem.PrivateFrom <= 0 {
			continue
		}
		parts := strings.SplitN(problem.Message, "\n", problem.PrivateFrom)
		if last := len(parts) - 1; len(parts) == problem.PrivateFrom {
			parts[last] = CountLines(parts[last])
		}
		problems[i].Message, problems[i].PrivateFrom = strings.Join(parts, "\n"), 0
	}
	return problems
}
