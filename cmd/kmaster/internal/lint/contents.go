package lint

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/tree"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// writtenFile is a file as the states leave it.
type writtenFile struct {
	path, text string
	sensitive  bool                    // it may be made from a secret, so nothing of it is quoted
	source     func(line int) diag.Pos // where a line comes from
}

// invalid returns the finding that the file does not parse.
func (w writtenFile) invalid(line int, format, cause string) Finding {
	f := invalidFile.at(w.source(line), "%s is not valid %s at its line %d", w.path, format, line)
	if !w.sensitive {
		f.Message += ": " + cause
	}
	if hasJinja(w.text) {
		f.Fix = "If its source is a template, give the state `template: jinja`."
	}
	return f
}

// checkerFor returns what checks the files at a path, or nil.
func checkerFor(name string) func(writtenFile) []Finding {
	switch extension := strings.ToLower(path.Ext(name)); {
	case extension == ".json":
		return checkJSON
	case extension == ".yaml", extension == ".yml":
		return checkYAML
	case extension == ".manifest" && strings.Contains(name, "/kubernetes/"):
		return checkManifest
	case unitPath.MatchString(name):
		return checkUnit
	}
	return nil
}

// checkContents checks the files whose whole text the tree decides. Of one that it only edits, the rest is unknown.
func (r *run) checkContents(previewed preview.Node) {
	writers, hidden := map[string][]preview.State{}, map[string]string{}
	previewed.HidePaths(hidden)
	for _, s := range previewed.States {
		for _, entry := range s.Writes {
			if entry.Kind == preview.File && checkerFor(entry.Path) != nil {
				writers[entry.Path] = append(writers[entry.Path], s)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(writers)) {
		states := writers[name]
		entry, err := previewed.At(name)
		if err != nil || entry.Kind != preview.File || entry.Size <= 0 || !slices.ContainsFunc(states, preview.State.GivesText) {
			continue
		}
		last := states[len(states)-1]
		text, err := readText(entry)
		if err != nil {
			f := unchecked.at(last.Chunk.Pos, "%s was not parsed: %v", name, err)
			f.Severity, f.Fix = Note, "Check it with check_cmd."
			r.report(f)
			continue
		}
		file := writtenFile{name, text, hidden[entry.Path] != "", r.sourceOf(last, name, text)}
		for _, f := range checkerFor(name)(file) {
			if f.Rule == invalidFile.name && r.renderer.HasStandIn(text) {
				f = needsValue(f.Pos, name+" was not parsed")
			}
			r.report(r.atState(last, f))
		}
	}
}

func readText(entry preview.Entry) (string, error) {
	if entry.Size > tree.MaxSourceSize {
		return "", errors.New("it is past the size limit of 16 MiB")
	}
	data, err := entry.Read()
	return strings.TrimPrefix(string(data), "\ufeff"), err
}

// sourceOf maps the lines of what a state wrote to its template, its source or its contents, or else to the state.
func (r *run) sourceOf(s preview.State, name, text string) func(int) diag.Pos {
	if output, ok := r.outputs[text]; ok {
		return output.LineMap().At
	}
	return func(line int) diag.Pos {
		if argument, contents := s.Argument(state.Contents); contents != nil {
			start := s.Chunk.PosOf(argument)
			pos, lines := diag.Pos{File: start.File, Line: start.Line + line}, strings.Split(text, "\n")
			if line <= len(lines) && r.files.line(pos) == strings.TrimSpace(lines[line-1]) {
				return pos
			}
			return start
		}
		for _, url := range s.Texts(state.Source) {
			if s.CopiesFolder() {
				url += strings.TrimPrefix(name, path.Clean(s.Chunk.Name))
			}
			if files, _ := preview.TreeFiles(r.Tree.States, url); len(files) == 1 && r.files.text(files[0].Origin) == text {
				return diag.Pos{File: files[0].Origin, Line: line}
			}
		}
		return s.Chunk.Pos
	}
}
