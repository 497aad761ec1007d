package cloudconfig_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func staged(t *testing.T, config string) *statetest.Node {
	n := statetest.New(t, "#cloud-config\n"+config)
	n.Job.Root = n.Dir
	return n
}

func packed(t *testing.T, data []byte) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	if _, err := writer.Write(data); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(buffer.Bytes())
}

func TestAFileIsStagedAsCloudInitWouldWriteIt(t *testing.T) {
	n := staged(t, strings.ReplaceAll(`
runcmd: [reboot]
write_files:
  - {path: /late, content: x, defer: true}
  - path: /etc/run.sh
    permissions: 0755
    content: |
      echo ${#a} {{ b }} {% c
  - {path: /empty}
  - {path: /twice, content: "gone\n"}
  - {path: /twice, content: "a\n", permissions: '0600'}
  - {path: /twice, content: "b\n", append: true}
  - {path: /old, content: "one\ntwo\n", append: true}
  - {path: /binary, encoding: gzip, content: !!binary `+packed(t, []byte("\x00\xff"))+`}
packages: [git]
`, "\n", "\r\n"))
	n.Seed(map[string]string{"old": "0600 #one\ntwo\nlast"})
	n.DryRun("changed main:/etc/run.sh", "changed main:/empty", "changed main:/twice", "changed main:/old", "changed main:/binary",
		"skipped main:packages", "changed main:/late", "skipped main:runcmd", "skipped main:runcmd-done")
	n.Converges()
	n.ExpectFiles(map[string]string{
		"etc": "0755/", "etc/run.sh": "0755 echo ${#a} {{ b }} {% c\n", "empty": "0644 ", "twice": "0600 a\nb\n",
		"old": "0600 #one\ntwo\nlast\none\ntwo\n", "binary": "0644 \x00\xff", "late": "0644 x",
	})
}

func TestAnyContentLandsByteForByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	config, want := "write_files:\n", map[string]string{}
	for i := range 200 {
		data := make([]byte, random.IntN(6))
		for at := range data {
			data[at] = "\n\n\r a\xff\x00"[random.IntN(7)]
		}
		encoding, content := "B64", base64.StdEncoding.EncodeToString(data)
		if i%2 == 0 {
			encoding, content = "gzip+base64", packed(t, data)
		}
		config += fmt.Sprintf("- {path: /f%d, encoding: %s, content: '%s', append: %v}\n", i, encoding, content, i%5 == 0)
		want[fmt.Sprint("f", i)] = "0644 " + string(data)
	}
	n := staged(t, config)
	n.Converges()
	n.ExpectFiles(want)
}

func TestAppendingLeavesTheModeAndHappensOnce(t *testing.T) {
	n := statetest.New(t, "x: {cloudconfig.written: [name: $DIR/f, contents: ' b', append: true]}")
	n.Seed(map[string]string{"f": "0440 a"})
	n.Converges()
	n.ExpectFiles(map[string]string{"f": "0440 a b"})
}

func TestContentHasALimit(t *testing.T) {
	staged(t, "write_files: [{path: /a, encoding: gz+b64, content: "+packed(t, make([]byte, 64<<20+1))+"}]").Refuses("limit of 64 MiB")
}

func TestAYAMLFileIsABundleOnlyWithTheFirstLine(t *testing.T) {
	n := staged(t, "")
	n.Job.SLS = []string{"boot"}
	n.Put("boot.yaml", "write_files: [{path: /a}]")
	n.Refuses(`there is no SLS "boot"`)
	n.Put("boot.yaml", "#cloud-config\nwrite_files: [{path: /a}]")
	n.Apply("changed boot:/a")
}
