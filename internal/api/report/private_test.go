package report

import "testing"

func TestCountDiff(t *testing.T) {
	const head = "--- /f\n+++ /f\n@@ -1 +1 @@\n"
	for diff, want := range map[string]string{
		"New file":                          "New file",
		head + "-a\n+b\n c\n":               "<private: 1 line added, 1 removed>",
		head + "--- a\n+++ b\n++\n":         "<private: 2 lines added, 1 removed>",
		head + "-a\r\n" + head + "-b\r\n":   "<private: 0 lines added, 2 removed>",
		head + "+a\n\\ No newline\n+ [cut]": "<private: at least 2 lines added, 0 removed>",
	} {
		if got := CountDiff(diff); got != want || CountDiff(got) != got {
			t.Errorf("%q: got %s, want %s", diff, got, want)
		}
	}
}
