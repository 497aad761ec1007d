package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
)

var (
	// filterUse matches a quoted text or, as its group, the name of a filter.
	filterUse = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\|\s*|^\{%[-+]?\s*filter\s+)([A-Za-z_]\w*)`)
	// capturedBlock matches a block whose text becomes a value, and no part of the file.
	capturedBlock = regexp.MustCompile(`(?s)\{%[-+]?\s*(?:load_\w+\s+as\s+\w+|set\s+\w+)\s*(?:\|[^%]*)?[-+]?%\}.*?\{%[-+]?\s*end(?:load|set)\s*[-+]?%\}`)
	inlineState   = regexp.MustCompile(`^[^\s#-].*?:\s+\{?\s*([a-z]\w*\.[a-z]\w*)\s*(?:$|:|\})`)
	stateKey      = regexp.MustCompile(`^([a-z]\w*(?:\.[a-z]\w*)?)\s*(?:$|:)`)
	listedWord    = regexp.MustCompile(`^-\s+([\w.-]+)$`)
	pythonSLS     = regexp.MustCompile(`^#!.*\bpy`)
	yamlComment   = regexp.MustCompile(`(?:^|\s)#.*`)
)

// checkUnreached lists the state functions and filters that we lack in branches which no profile takes,
// and in the files that only such branches include.
func (l *linter) checkUnreached() {
	type use struct{ file, name string }
	reported := map[use]bool{}
	for _, f := range l.found.all {
		reported[use{f.File, f.unsupported}] = true
	}
	note := func(kind rule, pos diag.Pos, what, name string) {
		if !reported[use{pos.File, name}] {
			f := kind.at(pos, "the %s %s is not supported, though no profile gets as far as this line", what, name)
			f.Severity, f.unsupported = Note, name
			l.found.add(f, "")
		}
	}
	renderer := render.New(l.Tree.States, render.Node{}, nil)
	seen := maps.Clone(l.rendered)
	maps.Copy(seen, l.broken)
	queue := slices.Sorted(maps.Keys(seen))
	for i := 0; i < len(queue); i++ {
		file := l.files.files[queue[i]]
		if file == nil || file.inPillar || file.Path == tree.TopName || pythonSLS.MatchString(file.text()) {
			continue
		}
		if l.rendered[file.Origin] && !hasJinja(file.text()) {
			continue // the compiler has seen all of it
		}
		includes := scanStates(file.text(), func(line int, function string) {
			if !l.hasState(function) {
				note(unsupportedState, diag.Pos{File: file.Origin, Line: line}, "state function", function)
			}
		})
		for _, name := range includes {
			name, _ = render.Absolute(name, file.File) // a name that is wrong finds no file
			if included, err := renderer.FindSLS(name); err == nil && !seen[included.Origin] {
				seen[included.Origin], l.templates[included.Origin], queue = true, true, append(queue, included.Origin)
			}
		}
	}
	for _, origin := range slices.Sorted(maps.Keys(l.templates)) {
		inTags(l.files.files[origin], filterUse, func(pos diag.Pos, name string) {
			if name != "" && jinja.LacksFilter(name) {
				note(unsupportedFunction, pos, "filter", name)
			}
		})
	}
}

// scanStates reads an SLS file by its indentation, with every branch taken. It calls visit for each state function
// that is spelt out, and returns the includes.
func scanStates(text string, visit func(line int, function string)) (includes []string) {
	var id, module string
	depth, number := 0, 0 // depth is that of the keys right below the ID
	for line := range strings.Lines(withoutJinja(text)) {
		number++
		line = strings.TrimRight(yamlComment.ReplaceAllString(line, ""), " \t\r\n")
		content := strings.TrimLeft(line, " ")
		indent, item := len(line)-len(content), listedWord.FindStringSubmatch(content)
		switch {
		case content == "":
		case item != nil && id == "include:":
			includes = append(includes, item[1])
		case item != nil && module != "" && indent <= depth+2:
			visit(number, module+"."+item[1])
			module = ""
		case content[0] == '-':
			if strings.HasSuffix(content, ":") {
				module = "" // the words below are that argument's
			}
		case indent == 0:
			id, module, depth = content, "", 0
			if match := inlineState.FindStringSubmatch(content); match != nil {
				visit(number, match[1])
			}
		case strings.HasSuffix(id, ":") && id != "extend:" && (depth == 0 || indent == depth):
			depth, module = indent, ""
			if match := stateKey.FindStringSubmatch(content); match != nil && strings.Contains(match[1], ".") {
				visit(number, match[1])
			} else if match != nil {
				module = match[1]
			}
		}
	}
	return includes
}

// withoutJinja keeps the lines of a text where they are. What an expression prints becomes a question mark.
func withoutJinja(text string) string {
	blank := func(part string) string { return strings.Repeat("\n", strings.Count(part, "\n")) }
	return jinjaPart.ReplaceAllStringFunc(capturedBlock.ReplaceAllStringFunc(text, blank), func(part string) string {
		if strings.HasPrefix(part, "{{") {
			return "?" + blank(part)
		}
		return blank(part)
	})
}
