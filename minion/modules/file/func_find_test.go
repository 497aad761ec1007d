package file_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestFindGrepAndStats(t *testing.T) {
	n := statetest.New(t, "")
	n.Seed(map[string]string{"a.conf": "0640 one\ntwo\n", "sub/b.CONF": "0644 -two", "sub/big": "0644 " + strings.Repeat("x", 3000), "link": "-> sub"})
	must.Succeed(t, os.Chtimes(n.Dir+"/a.conf", time.Time{}, time.Unix(1000, 5e8)))
	answers := map[string]string{}
	for call, answer := range map[string]string{
		"find('$DIR', iname='*.conf')":                   "['$DIR/a.conf', '$DIR/sub/b.CONF']",
		"find('$DIR', mindepth=1, maxdepth=1, type='d')": "['$DIR/link', '$DIR/sub']",
		"find('$DIR/li*', type='f', size='+2k')":         "['$DIR/link/big']",
		"find('$DIR', mtime='+1w', print='name,size')":   "[['a.conf', 8]]",
		"find('$DIR', mtime='-1h', grep='tw.')":          "['$DIR/sub/b.CONF']",
		"find('$DIR/none')":                              "[]",
		"find('$DIR', delete='f')":                       "error: delete",
		"find('$DIR', 'delete')":                         "error: only reads",
		"find('$DIR', exec='touch {}')":                  "error: exec",
		"find('$DIR', size='big')":                       "error: is not a size",
		"find('$DIR', mtime=3)":                          "error: is not an age",
		"find('$DIR', type='fxd')":                       "error: has a letter other",
		"find('$DIR', print='colour')":                   "error: is not one of",
		"find('etc')":                                    "error: absolute",
		"grep('$DIR/a.*', 'TWO', '-i', '-n')":            "{'retcode': 0, 'stdout': '2:two', 'stderr': ''}",
		"grep('$DIR/sub/b.CONF', '-two').stdout":         "-two",
		"grep('$DIR/a.conf', 'three').retcode":           "1",
		"grep('$DIR/a.conf', 'x', '-i -n')":              "error: is not one option",
		"stats('$DIR/a.conf').mtime":                     "1000.5",
		"stats('$DIR/a.conf').mode":                      "0640",
		"stats('$DIR/link').target":                      "$DIR/sub",
		"stats('$DIR/link', None, False).type":           "link",
		"stats('$DIR/none')":                             "error: no such file",
		"diskusage('$DIR')":                              "3012",
	} {
		answers["file."+n.Expand(call)] = n.Expand(answer)
	}
	before := n.Files()
	n.Answers(answers)
	n.ExpectFiles(before)
}
