package engine_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
)

func TestWithRequisites(t *testing.T) {
	states, err := codec.LoadYAML("states", []byte(`
base1: {}
base2: {listen: [conf]}
drain: {prereq: [conf]}
conf: {require: ['base*']}
unit: {watch: [test: conf]}
loop: {require: [loop]}`))
	if err != nil {
		t.Fatal(err)
	}
	var chunks []*sls.Chunk
	for id, args := range states.(*value.Dict).All() {
		chunks = append(chunks, &sls.Chunk{ID: value.Str(id), Name: value.Str(id), Module: "test", Args: args.(*value.Dict)})
	}
	for id, want := range map[string]string{
		"base2": "base2", "conf": "base1 base2 drain conf", "unit": "base1 base2 drain conf unit", "loop": "loop", "none": "", "drain": "refused",
	} {
		selected, err := engine.WithRequisites(chunks, id)
		var got []string
		for _, chunk := range selected {
			got = append(got, chunk.ID)
			if chunk.Args.Has("listen") {
				t.Errorf("%s listens", chunk.ID)
			}
		}
		if err != nil {
			got = []string{"refused"}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}
