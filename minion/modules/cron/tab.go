package cron

import (
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/kit/edit"
)

// Salt's markers, which are kept so that the crontabs it wrote need no change.
const (
	marker        = "# Lines below here are managed by Salt, do not edit"
	identifierTag = "SALT_CRON_IDENTIFIER:"
	noIdentifier  = "NO ID SET"
	disabled      = "#DISABLED#"
)

var (
	jobLine      = regexp.MustCompile(`^\s*(@\w+|[\d*~]\S*(?:\s+\S+){4})\s+(\S.*)$`)
	variableLine = regexp.MustCompile(`^\s*([^\s=#]+)\s*=\s*(.*)$`)
)

// job is a command with its schedule: five fields, or one word such as @daily.
type job struct {
	schedule                     []string
	command, identifier, comment string
	commented                    bool

	above []int // the numbers of its comment lines
	at    int
}

func (j job) isSpecial() bool { return len(j.schedule) == 1 }

func (j job) heading() []string {
	heading := "#"
	if j.comment != "" {
		heading += " " + strings.ReplaceAll(j.comment, "\n", "\n# ")
	}
	if j.identifier != "" {
		heading += " " + identifierTag + j.identifier
	}
	if heading == "#" {
		return nil
	}
	return strings.Split(heading, "\n")
}

func (j job) line() string {
	line := strings.Join(j.schedule, " ") + " " + j.command
	if j.commented {
		return disabled + line
	}
	return line
}

type variable struct {
	name, value string
	at          int
}

// tab is a crontab. Its jobs and variables are those below the marker; the lines above are the user's own.
type tab struct {
	*edit.Text
	start     int // the line after the marker, or 0 if there is none
	jobs      []job
	variables []variable
}

func parse(text string) *tab {
	t := &tab{Text: edit.Parse(text)}
	t.start = 1 + slices.IndexFunc(t.Lines, func(line *edit.Line) bool { return strings.TrimSpace(line.Text) == marker })
	var next job
	for at := t.start; t.start > 0 && at < len(t.Lines); at++ {
		line, commented := strings.CutPrefix(t.Lines[at].Text, disabled)
		if parts := jobLine.FindStringSubmatch(line); parts != nil {
			next.schedule, next.command = strings.Fields(parts[1]), strings.TrimSpace(parts[2])
			next.commented, next.at, next.comment = commented, at, plainComment(next.comment)
			t.jobs, next = append(t.jobs, next), job{}
		} else if strings.HasPrefix(line, "#") {
			comment, identifier, tagged := strings.Cut(line, identifierTag)
			identifier = strings.TrimSpace(identifier)
			if tagged && identifier != noIdentifier {
				next.identifier = identifier
			}
			next.comment += comment + "\n"
			next.above = append(next.above, at)
		} else if parts := variableLine.FindStringSubmatch(line); parts != nil && !commented {
			t.variables = append(t.variables, variable{parts[1], strings.TrimSpace(parts[2]), at})
		}
	}
	return t
}

// plainComment returns a comment as it reads back from a crontab.
func plainComment(comment string) string {
	var lines []string
	for line := range strings.Lines(comment) {
		lines = append(lines, strings.TrimSpace(strings.TrimLeft(line, "# \t")))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// add inserts managed lines in front of the first job that they must precede, or else at the end.
// Salt's order is variables, timed jobs, special jobs.
func (t *tab) add(precede func(job) bool, lines ...string) {
	if t.start == 0 {
		t.Append(marker)
	}
	at := len(t.Lines)
	if i := slices.IndexFunc(t.jobs, precede); i >= 0 {
		at = slices.Min(append([]int{t.jobs[i].at}, t.jobs[i].above...))
	}
	t.Insert(at, lines...)
}

func (t *tab) drop(numbers ...int) {
	for _, at := range numbers {
		t.Lines[at].Drop()
	}
}
