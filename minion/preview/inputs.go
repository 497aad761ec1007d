package preview

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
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

// readInputs finds and renders what a state's arguments name, whether or not staging got as far.
func readInputs(ctx context.Context, renderer *render.Renderer, chunk *sls.Chunk) []Input {
	given := value.NewDict("name", chunk.Name)
	given.Update(chunk.Args)
	var inputs []Input
	for key, v := range given.All() {
		argument := value.Str(key)
		for _, text := range Texts(v) {
			input := Input{Argument: argument, Given: text}
			url := strings.TrimSpace(text)
			if argument == "name" && isScript(chunk) {
				url, _, _ = strings.Cut(url, " ")
			}
			switch {
			case argument == "contents" && usesJinja(chunk):
				input.Parts = []*Part{{}}
			case strings.HasPrefix(url, treeScheme):
				input.URL = treeScheme + treePath(url)
				input.Parts, input.Err = partsAt(renderer.Files(), url)
			default:
				continue
			}
			if usesJinja(chunk) && slices.Contains([]string{"name", "source", "sources", "contents"}, argument) {
				for _, part := range input.Parts {
					part.render(ctx, renderer, chunk, text)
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

func (p *Part) render(ctx context.Context, renderer *render.Renderer, chunk *sls.Chunk, contents string) {
	vars := value.NewDict("name", chunk.Name, "source", treeScheme+p.Path, "user", nil, "group", nil, "mode", nil)
	for _, layer := range []value.Value{chunk.Args, chunk.Args.Get("defaults"), chunk.Args.Get("context")} {
		dict, _ := layer.(*value.Dict)
		vars.Update(dict)
	}
	reads := renderer.SecretReads()
	if p.Path == "" {
		p.Text, p.Err = renderer.Text(ctx, "the contents of "+chunk.Name, contents, vars)
	} else {
		p.Text, p.Err = renderer.File(ctx, p.File, vars)
	}
	p.Rendered, p.Sensitive = p.Err == nil, renderer.SecretReads() != reads
}

func usesJinja(chunk *sls.Chunk) bool {
	if engine, given := chunk.Args.Lookup("template"); given {
		return strings.EqualFold(strings.TrimSpace(value.Str(engine)), "jinja")
	}
	return slices.Contains([]string{"file.append", "file.prepend", "file.blockreplace"}, chunk.FunctionName())
}

func isScript(chunk *sls.Chunk) bool {
	return chunk.Module == "cmd" && strings.HasSuffix(chunk.Function, "script")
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

// FromElsewhere reports whether one of a state's sources is a download or a file of the node.
func FromElsewhere(chunk *sls.Chunk) bool {
	return slices.ContainsFunc(sourcesOf(chunk), func(url string) bool { return !strings.HasPrefix(strings.TrimSpace(url), treeScheme) })
}

func sourcesOf(chunk *sls.Chunk) []string {
	return Texts(value.NewList(chunk.Args.Get("source"), chunk.Args.Get("sources")))
}

// Texts returns the plain strings in v, at any depth.
func Texts(v value.Value) []string {
	if text, ok := v.(string); ok {
		return []string{text}
	}
	var found []string
	for _, item := range value.Children(v) {
		found = append(found, Texts(item)...)
	}
	return found
}
