package lint

import (
	"go.yaml.in/yaml/v4"

	"kmaster/internal/api/kube"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// checkAPIs checks objects, and the items of those that are lists.
func checkAPIs(file writtenFile, objects []*yaml.Node) []Finding {
	var found []Finding
	for _, object := range objects {
		version, kind := field(object, "apiVersion"), field(object, "kind").Value
		if kind == "" {
			continue
		}
		found = append(found, checkAPIs(file, field(object, "items").Content)...)
		removal, removed := kube.RemovalOf(version.Value, kind)
		if !removed {
			continue
		}
		if file.sensitive {
			kind = "this kind"
		}
		f := removedAPI.at(file.source(version.Line), "%s", removal.Describe(kind))
		f.Fix = "Move to " + removal.Successor + "; fields may differ too."
		found = append(found, f)
	}
	return found
}

// field returns the value of a mapping's key, or an empty node.
func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

// checkManifests checks the API versions of what a state sends to Kubernetes. The state has checked that it parses.
func (r *run) checkManifests(previewed preview.Node) {
	for _, s := range previewed.States {
		if s.Subject != state.Manifest || !s.Supported {
			continue
		}
		text := s.Manifest()
		documents, _ := parseYAML(text)
		for _, f := range checkAPIs(writtenFile{s.Chunk.Name, text, s.Sensitive, r.sourceOf(s, s.Chunk.Name, text)}, documents) {
			r.report(r.atState(s, f))
		}
	}
}
