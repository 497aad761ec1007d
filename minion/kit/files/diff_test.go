package files

import (
	"strings"
	"testing"

	"kmaster/minion/host"
)

func TestADiffPastTheLimitIsLeftOut(t *testing.T) {
	old := host.Text(strings.Repeat("a\n", maxDiffed/4))
	if diff, err := Diff("/f", &old, host.Text(strings.Repeat("b\n", maxDiffed/4))); err != nil || diff != "Replace large file" {
		t.Errorf("got %d bytes, %v", len(diff), err)
	}
}
