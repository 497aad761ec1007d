package file

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type block struct {
	editing
	Start   string `arg:"marker_start" doc:"Text in the line before the block."`
	End     string `arg:"marker_end" doc:"Text in the line after the block."`
	Content string `arg:"content" doc:"The block's lines."`
	fragments
	Append        bool   `arg:"append_if_not_found" doc:"Add the block at the end if the markers are missing."`
	Prepend       bool   `arg:"prepend_if_not_found" doc:"Add the block at the start if the markers are missing."`
	InsertBefore  string `arg:"insert_before_match" doc:"If the markers are missing, add the block before the first line that matches this regular expression."`
	InsertAfter   string `arg:"insert_after_match" doc:"The same, after that line."`
	AppendNewline *bool  `arg:"append_newline" doc:"Whether a newline follows the content; by default only if it lacks one."`
}

func newBlock() state.Function {
	return &block{editing: newEditing(), fragments: newFragments(), Start: "#-- start managed zone --", End: "#-- end managed zone --"}
}

func (b *block) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	ways := slices.DeleteFunc([]bool{b.Append, b.Prepend, b.InsertBefore != "", b.InsertAfter != ""}, func(set bool) bool { return !set })
	if len(ways) > 1 {
		return state.Plan{}, arguments.Invalid("append_if_not_found", "give only one place for a missing block")
	}
	b.Start, b.End = trimLineEnd(b.Start), trimLineEnd(b.End)
	if b.Start == "" || b.End == "" {
		return state.Plan{}, arguments.Invalid("marker_start", "a marker cannot be empty")
	}
	if err := cmp.Or(edit.OneLine("marker_start", b.Start), edit.OneLine("marker_end", b.End)); err != nil {
		return state.Plan{}, err
	}
	texts, err := b.read(ctx, env, b.Name)
	if err != nil {
		return state.Plan{}, err
	}
	content, err := withAccumulated(ctx, env, b.Name, b.Content)
	if err != nil {
		return state.Plan{}, err
	}
	content += strings.Join(texts, "")
	if strings.Contains(content, b.End) {
		return state.Plan{}, arguments.Invalid("content", "it holds marker_end, so the block would grow with every run")
	}
	if b.AppendNewline == nil && !strings.HasSuffix(content, "\n") || b.AppendNewline != nil && *b.AppendNewline {
		content += "\n"
	}
	return b.edit(ctx, env, false, func(text string) (string, error) {
		return b.rewrite(ctx, text, strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\n", lineEnd(text)))
	})
}

// rewrite replaces every block. The markers' lines stay, but for what precedes the end marker in its line.
func (b *block) rewrite(ctx context.Context, text, content string) (string, error) {
	var out strings.Builder
	found, inside := false, false
	for line := range strings.Lines(text) {
		switch end := strings.Index(line, b.End); {
		case inside && end >= 0:
			out.WriteString(content + line[end:])
			found, inside = true, false
		case !inside:
			inside = strings.Contains(line, b.Start)
			out.WriteString(line)
		}
	}
	switch {
	case inside:
		return "", fmt.Errorf("%s has marker_start, but no marker_end after it", b.Name)
	case found:
		return out.String(), nil
	}
	return b.insert(ctx, text, b.Start+"\n"+content+b.End+"\n")
}

func (b *block) insert(ctx context.Context, text, whole string) (string, error) {
	switch {
	case b.Append:
		return appendLines(text, whole), nil
	case b.Prepend:
		return prependLines(text, whole), nil
	case b.InsertBefore+b.InsertAfter == "":
		return "", fmt.Errorf("%s has no marker_start; set append_if_not_found to add the block", b.Name)
	}
	pattern, err := re.CompileContext(ctx, b.InsertBefore+b.InsertAfter, 0)
	if err != nil {
		return "", err
	}
	at := 0
	for line := range strings.Lines(text) {
		if match, err := pattern.Search(line); err != nil {
			return "", err
		} else if match != nil && b.InsertBefore != "" {
			return text[:at] + prependLines(text[at:], whole), nil
		} else if match != nil {
			return appendLines(text[:at+len(line)], whole) + text[at+len(line):], nil
		}
		at += len(line)
	}
	return "", fmt.Errorf("%s has neither marker_start nor a line to insert the block at", b.Name)
}
