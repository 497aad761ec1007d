package hashutil_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsReadAFile(t *testing.T) {
	n := statetest.New(t, "")
	n.Seed(map[string]string{"a": "0644 abc", "long": "0644 " + strings.Repeat("\xff", 58)})
	n.Answers(map[string]string{
		"hashutil.digest_file('$DIR/a')":               "900150983cd24fb0d6963f7d28e17f72",
		"hashutil.digest_file('$DIR/a', 'sha256')[:8]": "ba7816bf",
		"hashutil.base64_encodefile('$DIR/long')":      strings.Repeat("/", 76) + "\n/w==\n",
	})
}
