//go:build !linux

package durable

import (
	"errors"
	"os"
)

func createUnnamed(*os.Root) *os.File { return nil }

func linkUnnamed(_, _ *os.File, _ string) error { return errors.ErrUnsupported }
