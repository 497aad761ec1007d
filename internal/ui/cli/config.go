package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
)

const (
	maxConfigSize = 1 << 20
	configForm    = "expected lines of the form `setting: value`, with a plain space after the colon and none before the setting"
)

// configEntry is a setting as it was typed. Each flag parses its own text, so `id: 010` stays 010.
type configEntry struct {
	pos    diag.Pos
	values []string // none for a key with no value
}

// readConfig returns a configEntry for each setting in the file at path.
func readConfig(path string, known flagNames) (map[string]any, error) {
	pairs, err := readMapping(path)
	if err != nil {
		return nil, err
	}
	entries, lines := map[string]any{}, map[string]int{}
	var problems diag.List
	for pair := range slices.Chunk(pairs, 2) {
		key, pos := pair[0].Value, diag.Pos{File: path, Line: pair[0].Line}
		name := strings.ReplaceAll(strings.ToLower(key), "_", "-")
		values, ok := scalars(pair[1])
		switch {
		case name == configFlag:
			problems = append(problems, diag.At(pos, "a config file cannot name another one"))
		case !slices.Contains(known.settings, name) && slices.Contains(known.others, name):
			problems = append(problems, diag.At(pos, "%s is not a setting: give --%[1]s on the command line", name))
		case !slices.Contains(known.settings, name):
			hint := cmp.Or(suggest.DidYouMean(name, known.settings), "settings have the names of the flags that --help lists")
			problems = append(problems, diag.At(pos, "unknown setting %q%s", key, hint))
		case lines[name] != 0:
			problems = append(problems, diag.At(pos, "%s is already set on line %d", name, lines[name]))
		case !ok:
			problems = append(problems, diag.At(pos, "%s must be a value or a list of values", name))
		default:
			entries[name] = configEntry{pos: pos, values: values}
		}
		lines[name] = pos.Line
	}
	return entries, problems.Err()
}

type unreadableConfig struct {
	path  string
	cause error
}

func (e *unreadableConfig) Error() string {
	switch {
	case errors.Is(e.cause, fs.ErrNotExist):
		return fmt.Sprintf("the config file %s does not exist: check the path", e.path)
	case errors.Is(e.cause, fs.ErrPermission):
		return fmt.Sprintf("this user may not read the config file %s: use sudo, or a copy of your own", e.path)
	case errors.Is(e.cause, syscall.EISDIR):
		return fmt.Sprintf("the config file %s is a folder: name the YAML file in it", e.path)
	}
	return "config file: " + e.cause.Error()
}

// readMapping returns the file's keys and values, which alternate.
func readMapping(path string) ([]*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, &unreadableConfig{path, err}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxConfigSize+1))
	if err != nil {
		return nil, &unreadableConfig{path, err}
	}
	if len(data) > maxConfigSize {
		return nil, fmt.Errorf("%s: larger than the limit for a config file, 1 MiB", path)
	}

	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", path, err, configForm)
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, fmt.Errorf("%s: holds more than one YAML document", path)
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode && !isNull(top) {
		return nil, diag.At(diag.Pos{File: path, Line: top.Line}, configForm)
	}
	return top.Content, nil
}

func scalars(node *yaml.Node) ([]string, bool) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var texts []string
	for _, item := range items {
		if item.Kind != yaml.ScalarNode {
			return nil, false
		}
		if !isNull(item) {
			texts = append(texts, item.Value)
		}
	}
	return texts, true
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
