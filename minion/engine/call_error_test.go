package engine_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestTheErrorOfACallNamesTheFunctionOnce(t *testing.T) {
	for _, function := range []string{"mine.get", "file.read"} {
		said := statetest.Describe(statetest.New(t, "{{ salt['"+function+"']() }}").Apply())
		if strings.Count(said, function+": ") != 1 {
			t.Error(said)
		}
	}
}
