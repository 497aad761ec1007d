package jinja

import (
	"context"
	"errors"
	"strings"
)

// Template is a parsed template.
type Template struct{ origin, source string }

// Parse parses a template. The origin names it in errors and in the line map.
func Parse(origin, source string) (*Template, error) { return &Template{origin, source}, nil }

// Render runs a template.
func (env Env) Render(_ context.Context, file File) (Output, error) {
	t := file.Template
	if strings.Contains(t.source, "{{") || strings.Contains(t.source, "{%") {
		return Output{}, errors.New("the Jinja evaluator is not built yet")
	}
	return Output{Text: t.source, spans: []span{{template: t, line: 1, literal: true}}}, nil
}
