package file_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestDecode(t *testing.T) {
	node := statetest.New(t, `
a: {file.decode: [name: $DIR/a, encoded_data: "AP8N\r\n Cg==\n"]}
b: {file.decode: [name: $DIR/b, contents_pillar: blob]}`)
	node.Job.Pillar.Set("blob", "bmV3")
	node.Seed(map[string]string{"b": "0600 old"})
	node.Converges()
	node.ExpectFiles(map[string]string{"a": "0644 \x00\xff\r\n", "b": "0600 new"})
}

func TestDecodeRefuses(t *testing.T) {
	for arguments, want := range map[string]string{
		"":                                       "give one of",
		"encoded_data: '<html>'":                 "encoded_data: illegal base64 data",
		"contents_pillar: none":                  "none is not set",
		"encoded_data: AA==, encoding_type: hex": "encoding_type",
	} {
		statetest.New(t, "x: {file.decode: [name: $DIR/f, "+arguments+"]}").Refuses(want)
	}
}
