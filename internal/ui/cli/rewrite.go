package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"kmaster/internal/base/durable"
)

// ReplaceSetting changes a value in the config file of cmd, atomically, and keeps the rest. It returns the file's path.
// The file holds a key, so it gets the mode 0600. It fails if the old value came from somewhere else, or the
// file is not the user's own to write.
func ReplaceSetting(cmd *cobra.Command, name, old, text string) (string, error) {
	elsewhere := fmt.Errorf("the setting %s does not come from a config file", name)
	flag := cmd.Flag(configFlag)
	if flag == nil || flag.Value.String() == "" {
		return "", elsewhere
	}
	path, err := filepath.EvalSymlinks(flag.Value.String())
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", errors.New(path + " is read-only, or another user's")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil || len(document.Content) == 0 {
		return "", elsewhere
	}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if len(pair) == 2 && strings.EqualFold(pair[0].Value, name) && strings.TrimSpace(pair[1].Value) == strings.TrimSpace(old) {
			pair[1].Value = text
			if data, err = yaml.Marshal(&document); err != nil {
				return "", err
			}
			return path, durable.WriteFile(path, data, 0o600)
		}
	}
	return "", elsewhere
}
