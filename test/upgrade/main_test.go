// Package upgrade holds the current programs to what earlier releases stored. Each file in testdata is a small cluster
// as the real programs of its time wrote it. Its keys and its secret are throwaway, and guard nothing.
package upgrade

import (
	"testing"

	"kmaster/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
