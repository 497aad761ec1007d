// Package chaos runs clusters of real processes through long and random faults.
package chaos

import (
	"testing"

	"kmaster/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
