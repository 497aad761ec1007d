package signature

import (
	"os"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

func TestEveryArgumentOfSaltIsAccountedFor(t *testing.T) {
	data, err := os.ReadFile("testdata/salt.tsv")
	if err != nil {
		t.Fatal(err)
	}
	unlisted := slices.DeleteFunc(Functions(), func(name string) bool { return name == "log.trace" }) // which Salt lacks
	for line := range strings.Lines(string(data)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Split(line, "\t")
		name, positional, s := fields[0], strings.Fields(fields[1]), Of(fields[0])
		if s == nil {
			t.Fatalf("%s has no signature", name)
		}
		unlisted = slices.DeleteFunc(unlisted, func(other string) bool { return other == name })
		if !slices.Equal(positional, s.Positional[:min(len(positional), len(s.Positional))]) {
			t.Errorf("%s takes %q, and in Salt %q", name, s.Positional, positional)
		}
		for _, keyword := range strings.Fields(fields[2]) {
			if !slices.Contains(s.Arguments(), keyword) {
				t.Errorf("%s lacks %s", name, keyword)
			}
		}
		for idle := range s.NoEffect {
			if !slices.Contains(s.Arguments(), idle) {
				t.Errorf("%s has a reason for %s, which it does not take", name, idle)
			}
		}
	}
	if len(unlisted) > 0 {
		t.Errorf("testdata/salt.tsv lacks %q", unlisted)
	}
}

func TestBind(t *testing.T) {
	s := takes("a b !c=False d * e !f").idle("It is idle.", "b")
	for want, args := range map[string]jinja.Args{
		"[1] {'d': 4}":                     {Positional: []value.Value{1, 2, false, 4}},
		"[] {'e': 5}":                      {Keywords: value.NewDict("b", 2, "e", 5, "f", nil)},
		"c is not supported, other than":   {Positional: []value.Value{1, 2, true}},
		"f is not supported; leave it out": {Keywords: value.NewDict("f", "")},
		"unexpected keyword argument 'g'":  {Keywords: value.NewDict("g", 1)},
		"multiple values for argument 'b'": {Positional: []value.Value{1, 2}, Keywords: value.NewDict("b", 2)},
		"1 more positional":                {Positional: []value.Value{1, 2, false, 4, 5}},
	} {
		bound, err := s.Bind(args)
		got := value.Repr(value.NewList(bound.Positional...)) + " " + value.Repr(bound.Keywords.Copy())
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}
