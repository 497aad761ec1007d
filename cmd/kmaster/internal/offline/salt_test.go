package offline

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/test/treetest"
)

// recorded holds inputs with the answers of Salt 3007.8.
type recorded struct {
	Grains, Pillar json.RawMessage
	PillarSources  map[string]string `json:"pillar_sources"`
	SharedFiles    map[string]string `json:"shared_files"`
	YAML, Jinja    map[string]string
	Compound       map[string]bool
	States         map[string]struct {
		Call   string
		Files  map[string]string
		Answer json.RawMessage
	}
	node render.Node
}

func readRecorded(t *testing.T) (r recorded) {
	t.Helper()
	data, err := os.ReadFile("../../../../internal/salt/testdata/salt.json")
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err == nil {
		r.node.Grains = treetest.Dict(t, string(r.Grains))
		r.node.Pillar, err = pillar.Compile(t.Context(), &tree.Tree{States: tree.FromList(nil), Pillar: treetest.FromMap(r.PillarSources)}, r.node.Grains, nil, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func wantJSON(t *testing.T, v value.Value, want json.RawMessage) {
	t.Helper()
	text, err := codec.JSON(v, codec.JSONOptions{})
	var ours, salts any
	if err != nil || json.Unmarshal([]byte(text), &ours) != nil || json.Unmarshal(want, &salts) != nil || !reflect.DeepEqual(ours, salts) {
		t.Errorf("got  %s, %v\nwant %s", text, err, strings.Join(strings.Fields(string(want)), " "))
	}
}

func wantAnswer(t *testing.T, input, got string, err error, want string) {
	t.Helper()
	if fails := strings.HasPrefix(want, "ERROR "); fails != (err != nil) || !fails && got != want {
		t.Errorf("%q\ngave %q, %v\nwant %q", input, got, err, want)
	}
}

func TestSaltYAML(t *testing.T) {
	for text, want := range readRecorded(t).YAML {
		got, err := codec.LoadYAML("f", []byte(text))
		wantAnswer(t, text, value.Repr(got), err, want)
	}
}

func TestSaltJinja(t *testing.T) {
	r := readRecorded(t)
	for text, want := range r.Jinja {
		got, err := render.New(treetest.FromMap(r.SharedFiles), r.node, nil).Text(t.Context(), "f", text, nil)
		wantAnswer(t, text, got, err, want)
	}
}

func TestSaltPillar(t *testing.T) {
	r := readRecorded(t)
	wantJSON(t, r.node.Pillar, r.Pillar)
	if got, want := fmt.Sprint(r.node.Pillar.Keys()), fmt.Sprint(treetest.Dict(t, string(r.Pillar)).Keys()); got != want {
		t.Errorf("the keys are %s, want %s", got, want)
	}
}

func TestSaltCompound(t *testing.T) {
	r := readRecorded(t)
	// Salt takes these as false.
	malformed := map[string]bool{"(web1 or x) and G@roles:web": true, "web1 web1": true, "web1 AND web1": true, "G@osfullname:Debian GNU/Linux": true, "web1 and": true}
	for text, want := range r.Compound {
		expr, err := target.Parse(text, nil)
		if malformed[text] != (err != nil) {
			t.Errorf("%q gave the error %v", text, err)
		}
		if err != nil {
			continue
		}
		if got, err := expr.Match(target.Node{ID: r.node.ID(), Grains: r.node.Grains, Pillar: r.node.Pillar}); got != want || err != nil {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestSaltStates(t *testing.T) {
	r := readRecorded(t)
	ourWording := map[string]string{
		"dup-id": `conflicting ID "x"`, "dup-module": `another state of the module "file"`, "colon-no-args": "no arguments", "int-id": "quote it",
		"extend-missing": "extend finds no", "req-in-missing": "require_in finds no", "req-in-glob": "does not take globs", "top-dup": "conflicting ID '*'",
	}
	for name, c := range r.States {
		if c.Call != "low" && c.Call != "top" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			maps.Copy(c.Files, r.SharedFiles)
			files, names := treetest.FromMap(c.Files), []string{"m"}
			var chunks []*sls.Chunk
			var err error
			if c.Call == "top" {
				names, err = top.Select(t.Context(), &tree.Tree{States: files}, r.node.Grains, r.node.Pillar, nil)
			}
			if err == nil {
				chunks, err = sls.Compile(t.Context(), render.New(files, r.node, nil), names)
			}
			switch {
			case ourWording[name] != "":
				treetest.WantError(t, err, ourWording[name])
			case err != nil:
				t.Fatal(err)
			case c.Call == "low":
				wantJSON(t, sls.Lowstate(chunks), c.Answer)
			default:
				var ids []string
				for _, chunk := range chunks {
					ids = append(ids, chunk.ID)
				}
				if want := treetest.Dict(t, string(c.Answer)).Get("ids"); !value.Equal(value.Strings(ids), want) || !slices.Equal(ids, names) {
					t.Errorf("got the files %v and the IDs %v, want %s", names, ids, value.Repr(want))
				}
			}
		})
	}
}
