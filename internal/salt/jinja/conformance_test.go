package jinja_test

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

func readTable(t testing.TB, name string, into any) {
	data, err := os.ReadFile("testdata/" + name)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// The table holds the answers of Jinja 3.1.6 without Salt.
func TestStockJinjaTable(t *testing.T) {
	var cases []struct {
		Name, Main, Expected string
		Files                files
		Context              json.RawMessage
		Error                *diag.Pos
	}
	readTable(t, "jinja.json", &cases)
	saltDiffers := map[string]string{"filter/tojson": `{"b": [1, true, null], "a": "x"}`}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			context, err := codec.ParseJSON("context", c.Context)
			if err != nil {
				t.Fatal(err)
			}
			globals := context.(*value.Dict)
			globals.Set("salt", lookups(globals))
			out, err := c.Files.renderFile(t.Context(), c.Main, globals)
			if c.Error != nil {
				if problem, _ := errors.AsType[diag.Problem](err); problem.Pos != *c.Error {
					t.Fatalf("got error %v, want one at %v", err, c.Error)
				}
				return
			}
			want, differs := saltDiffers[c.Name]
			if !differs {
				want = c.Expected
			}
			if strings.HasSuffix(c.Files[c.Main], "\n") {
				want += "\n" // Salt puts back the final newline.
			}
			if err != nil || out.Text != want {
				t.Errorf("%s\n got %q, %v\nwant %q", c.Files[c.Main], out.Text, err, want)
			}
		})
	}
}

// saltTable holds templates with the output of Salt 3007.8's Jinja environment, or nil where that fails.
type saltTable struct {
	Files files
	P     json.RawMessage
	Cases [][2]*string
}

func markOrdered(v value.Value) {
	if dict, ok := v.(*value.Dict); ok {
		dict.Ordered = true
		for _, item := range dict.All() {
			markOrdered(item)
		}
	}
}

func TestSaltTable(t *testing.T) {
	var table saltTable
	readTable(t, "salt.json", &table)
	pillar, err := codec.ParseJSON("p", table.P)
	if err != nil {
		t.Fatal(err)
	}
	markOrdered(pillar)
	for _, c := range table.Cases {
		source, want := *c[0], c[1]
		table.Files["main"] = source
		out, err := table.Files.renderFile(t.Context(), "main", value.NewDict("p", value.DeepCopy(pillar)))
		switch {
		case want == nil && (err == nil || strings.Contains(err.Error(), "internal error")):
			t.Errorf("%s\n got %q, %v\nwant a template error", source, out.Text, err)
		case want != nil && (err != nil || out.Text != *want):
			t.Errorf("%s\n got %q, %v\nwant %q", source, out.Text, err, *want)
		}
	}
}
