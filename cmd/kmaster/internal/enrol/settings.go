package enrol

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// keptSettings returns a host's settings without master, token and id. It refuses those that name another ID.
func keptSettings(encoded, id string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(encoded, "="))
	var document yaml.Node
	if err == nil {
		err = yaml.Unmarshal(data, &document)
	}
	unreadable := fmt.Errorf("its %s does not consist of `setting: value` lines: mend or remove it", settingsFile)
	if err != nil { // which may quote a token
		return "", unreadable
	}
	lines := strings.Split(strings.TrimPrefix(strings.ReplaceAll(string(data), "\r\n", "\n"), "\ufeff"), "\n")
	if len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null" {
		top := document.Content[0]
		if top.Kind != yaml.MappingNode || top.Style&yaml.FlowStyle != 0 || top.Column != 1 {
			return "", unreadable
		}
		end := len(lines)
		for _, pair := range slices.Backward(slices.Collect(slices.Chunk(top.Content, 2))) {
			name, start := strings.ToLower(pair[0].Value), min(pair[0].Line-1, end)
			if name == "id" && pair[1].ShortTag() != "!!null" && pair[1].Value != id {
				return "", fmt.Errorf("its %s has the ID %.253q, not %s: give that ID, or remove that line", settingsFile, pair[1].Value, id)
			}
			if name == "id" || name == "master" || name == "token" {
				comments := slices.DeleteFunc(slices.Clone(lines[start:end]), func(line string) bool { return line != "" && line[0] != '#' })
				lines = slices.Replace(lines, start, end, comments...)
			}
			end = start
		}
	}
	return strings.TrimLeft(strings.TrimRight(strings.Join(lines, "\n"), "\n")+"\n", "\n"), nil
}

// newSettings returns the file with which a host enrols, as settings.sh takes it.
func newSettings(kept, id string, masters []string, token string) (string, error) {
	text, err := codec.YAML(value.NewDict("master", value.Strings(masters), "id", id, "token", token), codec.YAMLOptions{})
	return "=" + base64.StdEncoding.EncodeToString([]byte(kept+text)), err
}
