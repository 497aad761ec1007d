package preview

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

const treeScheme = "salt://"

// Input is what a text in a state's argument stands for: a salt:// URL, or contents that are a template.
type Input struct {
	Argument string
	Given    string  // the text
	URL      string  // the URL in it, tidied; empty for contents
	Parts    []*Part // the file, those below the folder, or the contents; none if the tree lacks the URL
	Err      error   // why the tree cannot be read there
}

// Part is one text of an input.
type Part struct {
	tree.File // zero for contents

	Rendered  bool // it is a template, and Text is its result
	Text      string
	Sensitive bool  // rendering it read a secret
	Err       error // why it does not render
}

// readInputs finds and renders what a state's arguments name, whether or not the run got as far.
func readInputs(ctx context.Context, renderer *render.Renderer, s *state.Instance) []Input {
	given := value.NewDict("name", s.Chunk.Name)
	given.Update(s.Chunk.Args)
	var inputs []Input
	for key, v := range given.All() {
		argument := value.Str(key)
		role := s.RoleOf(argument)
		for _, text := range value.Texts(v) {
			input := Input{Argument: argument, Given: text}
			url := strings.TrimSpace(text)
			if role.Is(state.ScriptURL) {
				url, _, _ = strings.Cut(url, " ")
			}
			switch {
			case role.Is(state.Contents) && usesJinja(s):
				input.Parts = []*Part{{}}
			case strings.HasPrefix(url, treeScheme):
				input.URL = treeScheme + treePath(url)
				input.Parts, input.Err = partsAt(renderer.Files(), url)
			default:
				continue
			}
			if (argument == "name" || role.Is(state.SourceRoles|state.Contents)) && usesJinja(s) {
				for _, part := range input.Parts {
					part.render(ctx, renderer, s, text)
				}
			}
			inputs = append(inputs, input)
		}
	}
	return inputs
}

func partsAt(all tree.Files, url string) ([]*Part, error) {
	files, err := TreeFiles(all, url)
	parts := make([]*Part, len(files))
	for i, file := range files {
		parts[i] = &Part{File: file}
	}
	return parts, err
}

func (p *Part) render(ctx context.Context, renderer *render.Renderer, s *state.Instance, contents string) {
	vars := value.NewDict("name", s.Chunk.Name, "source", treeScheme+p.Path, "user", nil, "group", nil, "mode", nil)
	for _, layer := range []value.Value{s.Chunk.Args, s.Value(state.Defaults), s.Value(state.Variables)} {
		dict, _ := layer.(*value.Dict)
		vars.Update(dict)
	}
	reads := renderer.SecretReads()
	if p.Path == "" {
		p.Text, p.Err = renderer.Text(ctx, "the contents of "+s.Chunk.Name, contents, vars)
	} else {
		p.Text, p.Err = renderer.File(ctx, p.File, vars)
	}
	p.Rendered, p.Sensitive = p.Err == nil, renderer.SecretReads() != reads
}

// usesJinja reports whether a state renders its inputs, because it says so or because its function does by default.
func usesJinja(s *state.Instance) bool {
	if given := s.Value(state.Template); given != nil {
		return strings.EqualFold(strings.TrimSpace(value.Str(given)), "jinja")
	}
	if s.Definition == nil {
		return false
	}
	function := s.Definition.New()
	return slices.ContainsFunc(arguments.Of(function), func(argument arguments.Argument) bool {
		return s.RoleOf(argument.Name).Is(state.Template) && argument.Default(function) == "jinja"
	})
}

func treePath(url string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(url), treeScheme), "?")
	return strings.TrimPrefix(path.Clean("/"+name), "/")
}

// TreeFiles returns the file that a salt:// URL names, or those below that folder. Any other URL has none.
func TreeFiles(all tree.Files, url string) ([]tree.File, error) {
	if !strings.HasPrefix(strings.TrimSpace(url), treeScheme) {
		return nil, nil
	}
	file, err := all.File(treePath(url))
	if errors.Is(err, fs.ErrNotExist) {
		return all.Under(treePath(url))
	} else if err != nil {
		return nil, err
	}
	return []tree.File{file}, nil
}

// Manifest returns a state's contents or source, or nothing if that is a download or cannot be read.
func (s State) Manifest() string {
	for _, input := range s.Inputs() {
		if len(input.Parts) != 1 || input.Parts[0].Err != nil || !s.RoleOf(input.Argument).Is(state.Source|state.Contents) {
			continue
		}
		if input.Parts[0].Rendered {
			return input.Parts[0].Text
		}
		text, _ := input.Parts[0].File.Text()
		return text
	}
	text, _ := s.Value(state.Contents).(string)
	return text
}
