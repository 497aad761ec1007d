package lint

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
)

func checkJSON(file writtenFile) []Finding {
	if json.Valid([]byte(file.text)) {
		documents, _ := parseYAML(file.text) // for the lines; JSON that is not YAML too is no manifest
		return checkAPIs(file, documents)
	}
	_, err := codec.ParseJSON(file.path, []byte(file.text))
	problem := diag.From(err)[0]
	return []Finding{file.invalid(problem.Line, "JSON", cmp.Or(problem.Class.Subject, problem.Message))}
}

// checkManifest takes text that starts with a brace for JSON, as Kubernetes does, unless it passes as YAML.
func checkManifest(file writtenFile) []Finding {
	found := checkYAML(file)
	if strings.HasPrefix(strings.TrimSpace(file.text), "{") && slices.ContainsFunc(found, func(f Finding) bool { return f.Rule == invalidFile.name }) {
		return checkJSON(file)
	}
	return found
}

func checkYAML(file writtenFile) []Finding {
	documents, err := parseYAML(file.text)
	found := checkAPIs(file, documents)
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		line := max(1, min(load.Mark.Line, strings.Count(strings.TrimSuffix(file.text, "\n"), "\n")+1))
		found = append(found, file.invalid(line, "YAML", load.Message))
	}
	return found
}

// parseYAML reads plain YAML, not Salt's, as far as it is valid.
func parseYAML(text string) ([]*yaml.Node, error) {
	loader, err := yaml.NewLoader(strings.NewReader(text))
	var documents []*yaml.Node
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err == nil {
			documents = append(documents, document.Content...)
		}
	}
	return documents, err
}
