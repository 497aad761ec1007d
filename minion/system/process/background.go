package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
)

// startInBackground starts a command that may outlive the minion, so it holds no pipe to it.
func startInBackground(cmd *exec.Cmd, stdin string) error {
	if stdin != "" {
		file, err := os.CreateTemp("", ".kminion-")
		if err != nil {
			return err
		}
		defer file.Close()
		removeErr := os.Remove(file.Name())
		_, writeErr := file.WriteString(stdin)
		_, seekErr := file.Seek(0, io.SeekStart)
		if err := errors.Join(removeErr, writeErr, seekErr); err != nil {
			return err
		}
		cmd.Stdin = file
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // nobody asks how it ended, but it must leave no zombie
	return nil
}
