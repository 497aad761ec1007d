package diff

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

var (
	jinjaTag     = regexp.MustCompile(`(?s)\{\{.*?\}\}[^\n]*|\{%.*?%\}`)
	jinjaComment = regexp.MustCompile(`(?s)\{#.*?#\}`)
	// yamlComment matches no line on which a quote or a tag could give the # another meaning.
	yamlComment = regexp.MustCompile(`(?m)^(?:([^'"{\n#]*)[ \t])?#[^{\n]*$`)
	lineEnds    = regexp.MustCompile(`\s*\n`)

	nodeFact   = regexp.MustCompile(`\b(grains|opts)\b|\b(match|network)\.|\bconfig\.get\b|\bfilter_by\b`)
	matrixFact = regexp.MustCompile(`\bgrains(\.get['"]?\]?)?[.\[(]\s*['"]?(roles|cloud)\b`)
	otherFile  = regexp.MustCompile(`\b(import\w*|include|extends|pillar|salt)\b`)
)

// reportEditsForOtherNodes names the edits that have shown no effect, if the templates go by an ID or a grain that is made up.
// Such an edit is likely to be for other nodes, as a row of a lookup table is.
func (r *review) reportEditsForOtherNodes() {
	if r.noun == "node" || !r.edited || len(r.Changes)+len(r.NotCompared)+len(r.Errors) > 0 {
		return
	}
	edits := slices.Clone(r.edits)
	var data fileEdit
	var code strings.Builder // of all the templates that were used
	for side, v := range r.sides {
		if v.files == nil {
			continue
		}
		data[side] = v.files.PillarData
		for _, part := range []tree.Files{v.files.States, v.files.Pillar} {
			files, _ := part.Under("") // findEdits has listed them
			for _, file := range files {
				if v.opened.has(file) && file.Path != tree.TopName {
					code.WriteString(tagsOf(&file))
				}
			}
		}
	}
	if data[0] != nil || data[1] != nil {
		edits = append(edits, data)
	}
	all := code.String()
	anyGoesByNode := r.readsMadeUp(all)
	for _, e := range edits {
		file, own := e.current(), tagsOf(e[0])+tagsOf(e[1])
		state, err := r.sides[e.side()].files.States.File(file.Path)
		standsAlone := (file.Path == tree.TopName || err == nil && state.Origin == file.Origin && isSLS(file)) &&
			!otherFile.MatchString(own) && !strings.Contains(all, path.Base(file.Path))
		if (r.readsMadeUp(own) || anyGoesByNode && !standsAlone) && !sameButForLayout(e) {
			r.addNotCompared(r.sides[e.side()], diag.Pos{File: file.Origin}, "",
				"This edit shows on no profile, but the templates go by an ID or a grain that is made up, so it may on other nodes. "+
					"To compare it, give real nodes with --inventory.")
		}
	}
}

// tagsOf returns the Jinja code of a file, which may be nil.
func tagsOf(file *tree.File) string {
	if file == nil {
		return ""
	}
	text, _ := file.Text() // a template is text
	return strings.Join(jinjaTag.FindAllString(jinjaComment.ReplaceAllString(text, ""), -1), "\n") + "\n"
}

func (r *review) readsMadeUp(code string) bool {
	if !r.noMatrix {
		code = matrixFact.ReplaceAllString(code, "")
	}
	return nodeFact.MatchString(code)
}

// sameButForLayout reports whether only comments and white space have changed.
func sameButForLayout(e fileEdit) bool {
	if e[0] == nil || e[1] == nil {
		return false
	}
	before, known := withoutLayout(*e[0])
	after, knownToo := withoutLayout(*e[1])
	return known && knownToo && before == after
}

func withoutLayout(file tree.File) (bare string, known bool) {
	text, err := file.Text()
	if err != nil {
		return "", false
	}
	text = jinjaComment.ReplaceAllString(text, "")
	if slices.Contains([]string{".sls", ".yaml", ".yml", ".json"}, path.Ext(file.Path)) && !jinjaTag.MatchString(text) {
		if data, err := codec.ParseYAML(file.Origin, []byte(text), codec.ParseOptions{Secrets: true}); err == nil {
			return value.Repr(value.NewList(data.Value, strings.Join(value.SecretTexts(data.Value), "\n"))), true
		}
	}
	text = lineEnds.ReplaceAllString("\n"+yamlComment.ReplaceAllString(text, "$1")+"\n", "\n")
	template, err := jinja.Parse(file.Origin, text)
	if err != nil {
		return "", false
	}
	key := template.Key()
	return string(key[:]), true
}
