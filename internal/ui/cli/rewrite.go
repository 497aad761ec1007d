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
	"golang.org/x/sys/unix"

	"kmaster/internal/base/durable"
)

// SettingsFile is the config file of a command, as it is now.
type SettingsFile struct {
	Path     string // without links
	document yaml.Node
}

var errNoConfigFile = errors.New("the credentials do not come from a config file")

// ReadSettingsFile reads the config file of cmd again.
func ReadSettingsFile(cmd *cobra.Command) (*SettingsFile, error) {
	flag := cmd.Flag(configFlag)
	if flag == nil || flag.Value.String() == "" {
		return nil, errNoConfigFile
	}
	path, err := filepath.EvalSymlinks(flag.Value.String())
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not a regular file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file := &SettingsFile{Path: path}
	if err := yaml.Unmarshal(data, &file.document); err != nil || len(file.document.Content) == 0 {
		return nil, errNoConfigFile
	}
	return file, nil
}

func (f *SettingsFile) find(name string) *yaml.Node {
	for pair := range slices.Chunk(f.document.Content[0].Content, 2) {
		if len(pair) == 2 && strings.EqualFold(pair[0].Value, name) {
			return pair[1]
		}
	}
	return &yaml.Node{}
}

// Get returns the text of a setting, or "".
func (f *SettingsFile) Get(name string) string { return f.find(name).Value }

// Replace changes a value until Save. It fails if the old value came from somewhere else.
func (f *SettingsFile) Replace(name, old, text string) error {
	node := f.find(name)
	if node.Value == "" || strings.TrimSpace(node.Value) != strings.TrimSpace(old) {
		return fmt.Errorf("the setting %s does not come from a config file", name)
	}
	node.Value = text
	return nil
}

// CheckWritable fails unless the file is the user's own to write, in a folder that takes its replacement.
func (f *SettingsFile) CheckWritable() error {
	info, err := os.Stat(f.Path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return errors.New(f.Path + " is read-only, or another user's")
	}
	if err := unix.Access(filepath.Dir(f.Path), unix.W_OK); err != nil {
		return fmt.Errorf("the folder of %s cannot be written: %w", f.Path, err)
	}
	return nil
}

// Save replaces the file atomically, and keeps what was not changed. The file holds a key, so it gets the mode 0600.
func (f *SettingsFile) Save() error {
	if err := f.CheckWritable(); err != nil {
		return err
	}
	data, err := yaml.Marshal(&f.document)
	if err != nil {
		return err
	}
	return durable.WriteFile(f.Path, data, 0o600)
}

// ReplaceSetting changes one value in the config file of cmd, and returns the file's path.
func ReplaceSetting(cmd *cobra.Command, name, old, text string) (string, error) {
	file, err := ReadSettingsFile(cmd)
	if err == nil {
		err = file.Replace(name, old, text)
	}
	if err != nil {
		return "", err
	}
	return file.Path, file.Save()
}
