package render

import (
	"context"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// saltObject is `salt` in a template or, with a module, the `salt.pillar` of salt.pillar.get.
type saltObject struct {
	r      *Renderer
	module string // with its dot
}

func (*saltObject) TypeName() string { return "salt" }

func (s *saltObject) Repr() string { return "<salt functions>" }

func (s *saltObject) Contains(name string) (bool, error) {
	f, err := s.r.findInstalled(s.module + name)
	return f != nil, err
}

func (s *saltObject) Member(name string) (value.Value, bool, error) {
	if s.module == "" && name == "get" {
		return &jinja.Func{Name: "salt.get", Call: s.get}, true, nil
	}
	if s.module == "" && !strings.Contains(name, ".") {
		return &saltObject{s.r, name + "."}, true, nil
	}
	f, err := s.r.findInstalled(s.module + name)
	if f == nil {
		s.r.missing = s.module + name
		return nil, false, err
	}
	return f, true, nil
}

func (s *saltObject) get(_ context.Context, args jinja.Args) (value.Value, error) {
	var name string
	var fallback value.Value
	if err := args.Unpack("key", &name, "default?", &fallback); err != nil {
		return nil, err
	}
	f, err := s.r.findInstalled(name)
	if f == nil {
		return fallback, err
	}
	return f, nil
}
