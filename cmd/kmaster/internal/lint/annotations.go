package lint

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"kmaster/internal/ui/cli"
)

// The escapes of GitHub's workflow commands.
var (
	messageEscapes  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// WriteGitHub writes the workflow commands that annotate a commit in GitHub Actions.
func (r Report) WriteGitHub(w io.Writer) error {
	commands := map[Severity]string{Error: "error", Warning: "warning", Note: "notice"}
	var out strings.Builder
	for _, f := range r.Findings {
		place := ""
		if f.File != "" {
			place = fmt.Sprintf("file=%s,line=%d,", propertyEscapes.Replace(repositoryPath(f.File)), max(f.Line, 1))
		}
		fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", commands[f.Severity], place, f.Rule, messageEscapes.Replace(r.details(f)))
	}
	// In a line that is no command, the runner would act on ##[ anywhere.
	_, err := io.WriteString(w, out.String()+strings.ReplaceAll(r.summary(), "##[", "## ["))
	return err
}

type codeQualityIssue struct {
	Check       string `json:"check_name"`
	Description string `json:"description"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// WriteGitLab writes a Code Quality report, which GitLab shows in a merge request.
func (r Report) WriteGitLab(w io.Writer) error {
	severities := map[Severity]string{Error: "major", Warning: "minor", Note: "info"}
	issues, seen := make([]codeQualityIssue, len(r.Findings)), map[string]int{}
	for i, f := range r.Findings {
		issue := &issues[i]
		issue.Check, issue.Description, issue.Severity = f.Rule, r.details(f), severities[f.Severity]
		issue.Location.Path, issue.Location.Lines.Begin = repositoryPath(cmp.Or(f.File, r.mainFile)), max(f.Line, 1)
		// The line is left out, so that a finding that moves is not a new one.
		identity := f.Rule + "\x00" + issue.Location.Path + "\x00" + f.Message
		seen[identity]++
		issue.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, identity, seen[identity])))
	}
	return cli.WriteJSON(w, issues)
}

// repositoryPath returns a file's path as CI resolves it: from the top of the git checkout that the working directory
// is in, or else the file is in, or else from the working directory. Failing those, it is absolute.
func repositoryPath(name string) string {
	file, working := realPath(name), realPath(".")
	for _, root := range []string{checkoutOf(working), checkoutOf(file), working} {
		if relative, err := filepath.Rel(root, file); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
	}
	return filepath.ToSlash(file)
}

// realPath follows links, as git knows a file only where it is kept.
func realPath(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

// checkoutOf returns the top of the git checkout that holds a path, or nothing.
func checkoutOf(name string) string {
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if _, err := os.Stat(filepath.Join(name, ".git")); err == nil {
			return name
		}
	}
	return ""
}
