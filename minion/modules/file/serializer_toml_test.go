package file_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestTOMLHasTheLayoutOfSalts(t *testing.T) {
	node := statetest.New(t, `x: {file.serialize: [name: $DIR/f, serializer: toml, dataset: {
  server: {tls: {enabled: true}}, count: 4, none: null, runners: [{name: "a\"\n", docker: {volumes: [x, 1.5]}}, {name: b}], a.b: {}}]}`)
	node.Converges()
	node.ExpectFiles(map[string]string{"f": `0644 count = 4
[[runners]]
name = "a\"\n"

[runners.docker]
volumes = [ "x", 1.5,]
[[runners]]
name = "b"

["a.b"]

[server.tls]
enabled = true

`})
	node.Put("main.sls", "x: {file.serialize: [name: $DIR/f, serializer: toml, dataset: {a: [null]}]}")
	node.Refuses("cannot hold null")
	node.Put("main.sls", "x: {file.serialize: [name: $DIR/g, serializer: toml, dataset: {}, merge_if_exists: true]}")
	node.Refuses("not supported for toml")
}
