package lint

import (
	"regexp"
	"slices"
	"strings"
)

var (
	unitPath = regexp.MustCompile(`/systemd/(system|user)/(.*/)?[^/]*\.(service|socket|timer|mount|automount|swap|path|slice|target)(\.d/[^/]+\.conf)?$`)
	// commandWord matches one word of a command line, with whatever it quotes.
	commandWord = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\S)+`)
	bracedWord  = regexp.MustCompile(`^\$\{(\w+)\}$`)
	listName    = regexp.MustCompile(`(?i)(ARGS|ARGUMENTS|OPTS|OPTIONS|FLAGS|PARAMS|PARAMETERS)(_?\d+)?$`)
	// optionList matches the assignment of several words, the first an option, to a variable.
	optionList = regexp.MustCompile(`(?m)^\s*Environment\s*=.*?\b(\w+)=["']?-[^"'\s]+ +[^"'\s]`)
)

// unitLine is a line of a unit, joined with those that continue it.
type unitLine struct {
	text    string
	numbers []int // the line of the file that each part is on
	ends    []int // where each part ends in text
}

func (l unitLine) numberAt(offset int) int {
	part, _ := slices.BinarySearch(l.ends, offset+1)
	return l.numbers[part]
}

func unitLines(text string) []unitLine {
	var lines []unitLine
	continued := false
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") || line == "" && !continued {
			continue
		}
		if !continued {
			lines = append(lines, unitLine{})
		}
		if continued = (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1; continued {
			line = line[:len(line)-1] + " "
		}
		last := &lines[len(lines)-1]
		last.text += line
		last.numbers, last.ends = append(last.numbers, i+1), append(last.ends, len(last.text))
	}
	return lines
}

// checkUnit finds the lines that systemd refuses or, worse, drops with only a line in its log.
func checkUnit(file writtenFile) []Finding {
	var found []Finding
	inSection := false
	for _, line := range unitLines(file.text) {
		cause := ""
		switch key, _, assigns := strings.Cut(line.text, "="); {
		case strings.HasPrefix(line.text, "["):
			inSection = true
			if !strings.HasSuffix(strings.TrimSpace(line.text), "]") {
				cause = "a section's header must end with ]"
			}
		case !assigns || len(strings.Fields(key)) != 1 || strings.HasPrefix(key, "-"):
			cause = "it is no Key=value; does the line before lack its backslash?"
		case !inSection:
			cause, inSection = "a setting stands before the first [Section]", true
		case strings.HasPrefix(key, "Exec"):
			found = append(found, checkCommand(file, line, len(key)+1)...)
		}
		if cause != "" {
			found = append(found, file.invalid(line.numbers[0], "for systemd", cause))
		}
	}
	return found
}

// checkCommand finds ${NAME} as a word of its own, where the name or the unit shows that it holds several arguments.
func checkCommand(file writtenFile, line unitLine, start int) []Finding {
	var found []Finding
	for _, at := range commandWord.FindAllStringIndex(line.text[start:], -1) {
		match := bracedWord.FindStringSubmatch(line.text[start+at[0] : start+at[1]])
		if match == nil || !holdsList(match[1], file.text) {
			continue
		}
		variable, fix := match[0], "Write $"+match[1]+", which is split at spaces."
		if file.sensitive {
			variable, fix = "a variable in braces", unsplitVariable.fix
		}
		f := unsplitVariable.at(file.source(line.numberAt(start+at[0])), "systemd passes %s as exactly one argument, even if it is empty or has spaces", variable)
		f.Fix = fix
		found = append(found, f)
	}
	return found
}

func holdsList(variable, unit string) bool {
	return listName.MatchString(variable) ||
		slices.ContainsFunc(optionList.FindAllStringSubmatch(unit, -1), func(match []string) bool { return match[1] == variable })
}
