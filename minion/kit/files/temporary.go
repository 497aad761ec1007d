package files

import (
	"errors"
	"os"
	"strings"

	"kmaster/minion/host"
)

// Temporary writes content to a private file for a program to read, and returns its path. The caller removes it.
// An empty dir means the system's temporary folder.
func Temporary(dir, suffix string, content host.Content) (string, error) {
	file, err := os.CreateTemp(dir, ".kminion-*"+strings.ReplaceAll(suffix, "*", ""))
	if err != nil {
		return "", err
	}
	_, err = content.WriteTo(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
