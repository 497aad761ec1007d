package engine_test

import (
	"os"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022) // for the modes of files that commands create
	os.Exit(m.Run())
}
