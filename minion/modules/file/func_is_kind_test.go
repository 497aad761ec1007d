package file_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestFiltersAskAboutFiles(t *testing.T) {
	n := statetest.New(t, "")
	n.Seed(map[string]string{"empty": "0644 ", "d": "0755/", "d/text": "0644 abc", "d/binary": "0644 a\x00", "latin": "0644 caf\xe9"})
	for template, want := range map[string]string{
		"['empty', 'latin', 'none', 'd']|map('regex_replace', '^', '$DIR/')|map('is_empty')|list":                      "[True, False, False, False]",
		"['empty', 'd/text', 'd/binary', 'latin', 'none']|map('regex_replace', '^', '$DIR/')|map('is_text_file')|list": "[True, True, False, True, False]",
		"['empty', 'd/text', 'd/binary', 'latin', 'd']|map('regex_replace', '^', '$DIR/')|map('is_bin_file')|list":     "[False, False, True, True, False]",
		"'$DIR/d'|list_files|join(' ')":                                    "$DIR/d $DIR/d/binary $DIR/d/text",
		"'$DIR/none'|list_files|join(' ')":                                 "$DIR/none",
		"'$DIR/d/text'|file_hashsum('md5')":                                "900150983cd24fb0d6963f7d28e17f72",
		"'root'|get_uid, 'no such user'|get_uid":                           "(0, None)",
		"'/bin/sh'|which, 'no-such-program'|which":                         "('/bin/sh', None)",
		"salt.file.group_to_gid('root'), salt.file.is_blkdev('/dev/null')": "(0, False)",
	} {
		if got := n.Render(n.Expand("{{ "+template+" }}"), false); !strings.Contains(got, "<"+n.Expand(want)+">") {
			t.Errorf("%s: want %s in %s", template, want, got)
		}
	}
}
