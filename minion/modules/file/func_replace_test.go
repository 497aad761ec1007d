package file_test

import (
	"fmt"
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestTheFunctionReplaceReturnsTheDiff(t *testing.T) {
	node := statetest.New(t, "x: {module.run: [file.replace: [$DIR/f, '^a', b, backup: false]]}")
	node.Seed(map[string]string{"f": "0644 a\n"})
	if got := fmt.Sprint(node.Apply("changed x").States[0].Changes); !strings.Contains(got, "-a\n+b\n") {
		t.Errorf("got %s", got)
	}
	node.ExpectFiles(map[string]string{"f": "0644 b\n"})
}
