package render_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/render"
	"kmaster/test/treetest"
)

// BenchmarkLookups renders, with a new renderer each time, the calls that formulas make most.
func BenchmarkLookups(b *testing.B) {
	const calls = `{{ salt['pillar.get']('app:port', 80) }} {{ salt['pillar.get']('app:none', default={}, merge=True) }}
{{ salt['grains.get']('os_family') }} {{ salt['grains.filter_by']({'Debian': 'a', 'RedHat': 'b'}, grain='os_family') }}
`
	files, cache := treetest.FromMap(map[string]string{"t": strings.Repeat(calls, 25)}), render.NewCache()
	node := render.Node{Grains: treetest.Dict(b, "{id: web1, os_family: Debian}"), Pillar: treetest.Dict(b, "{app: {port: 8080}}")}
	file, err := files.File("t")
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := render.New(files, node, cache).File(b.Context(), file, nil); err != nil {
			b.Fatal(err)
		}
	}
}
