package engine

import (
	"path"
	"regexp"
	"strings"

	"kmaster/internal/salt/slot"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// This file tells which names a state's templates use, without rendering them.

var (
	jinjaTag    = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	jinjaName   = regexp.MustCompile(`[\pL_][\pL\pN_]*`)
	jinjaLoad   = regexp.MustCompile(`^\{%[-+]?\s*(?:include|import|import_\w+|from|extends)\b`)
	loadsByName = regexp.MustCompile(`^\{%[-+]?\s*\w+\s*["']([^"']+)["']\s*(?:[-+]?%\}|[a-z])`)
)

// largestScanned keeps a template that is mostly data from being read twice.
const largestScanned = 4 << 20

// wordSet is the words in the tags of some templates.
type wordSet struct {
	words   map[string]bool
	seen    map[string]bool
	partial bool // some template is known only at the state's turn
}

func (t *task) hasTemplate() bool { return value.Truth(t.Value(state.Template)) }

// templateReads tells whether any template of a task, or one that it loads, has a name in a tag.
func (r *run) templateReads(t *task, name string) level {
	if t.templateWords == nil {
		t.templateWords = r.scanTemplates(t)
	}
	switch {
	case t.templateWords.words[name]:
		return yes
	case t.templateWords.partial || t.templateWords.words["show_full_context"]:
		return maybe
	}
	return no
}

func (r *run) scanTemplates(t *task) *wordSet {
	files, written := r.Renderer.Files(), state.Instance{Chunk: t.Chunk.AsWritten(), Traits: t.Traits}
	v := &wordSet{words: map[string]bool{}, seen: map[string]bool{}, partial: slot.In(written.Value(state.Contents))}
	texts := written.Texts(state.Contents)
	v.addText(files, strings.Join(texts, "\n"), "")
	sources := written.Texts(state.Source)
	if len(sources)+len(texts) == 0 {
		sources = []string{t.Chunk.Name}
	}
	for _, source := range sources {
		name, inTree := strings.CutPrefix(source, "salt://")
		name, _, _ = strings.Cut(name, "?")
		if !inTree {
			v.partial = true
		} else if below, _ := files.Under(strings.Trim(name, "/")); len(below) > 0 {
			for _, file := range below {
				v.addFile(files, file.Path)
			}
		} else {
			v.addFile(files, name)
		}
	}
	return v
}

func (v *wordSet) addFile(files tree.Files, name string) {
	if v.seen[name] {
		return
	}
	v.seen[name] = true
	if file, err := files.File(name); err == nil && file.Size <= largestScanned {
		if data, err := file.Read(); err == nil {
			v.addText(files, string(data), path.Dir(name))
			return
		}
	}
	v.partial = true
}

func (v *wordSet) addText(files tree.Files, text, dir string) {
	for _, tag := range jinjaTag.FindAllString(text, -1) {
		for _, word := range jinjaName.FindAllString(tag, -1) {
			v.words[word] = true
		}
		if !jinjaLoad.MatchString(tag) {
			continue
		}
		switch loaded := loadsByName.FindStringSubmatch(tag); {
		case loaded == nil:
			v.partial = true
		case strings.HasPrefix(loaded[1], "."):
			v.addFile(files, path.Join(dir, loaded[1]))
		default:
			v.addFile(files, strings.TrimLeft(loaded[1], "/"))
		}
	}
}
