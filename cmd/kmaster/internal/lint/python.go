package lint

import (
	"regexp"
	"strings"

	"kmaster/internal/base/diag"
)

// pythonPlugin matches a file in one of the folders from which Salt loads Python.
var pythonPlugin = regexp.MustCompile(`^_[a-z]+/.*\.py$`)

func (l *linter) checkPythonModules() {
	files, err := l.Tree.States.Under("")
	for _, problem := range diag.From(err) { // such a tree cannot be uploaded either
		f := renderError.at(problem.Pos, "the states cannot be listed: %s", problem.Message)
		f.Fix = "Mend that file, or move it out of the states."
		l.found.add(f, "")
	}
	for _, file := range files {
		if pythonPlugin.MatchString(file.Path) {
			f := pythonModule.at(diag.Pos{File: file.Origin, Line: 1}, "this custom Python module is never run")
			f.unsupported = file.Path
			if strings.HasPrefix(file.Path, "_grains/") {
				f.Severity, f.Message = Error, "custom grains are never run, so apply refuses this tree"
				f.Fix = "Give each node its values with kminion's --grains FILE, and remove this file."
			}
			l.found.add(f, "")
		}
	}
}
