package kubernetes

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/api/kube"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
)

// lastApplied is where kubectl keeps a copy of the whole object, a Secret's data included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// settings returns a copy of an object without what the server keeps up by itself.
func settings(object kube.Object) kube.Object {
	if object == nil {
		return nil
	}
	object = maps.Clone(object)
	delete(object, "status")
	metadata := cloneAt(object, "metadata")
	for _, key := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		delete(metadata, key)
	}
	return object
}

// cloneAt replaces the mapping under a key with a copy that may be changed, and returns that.
func cloneAt(object kube.Object, key string) kube.Object {
	mapping, ok := object[key].(map[string]any)
	if ok {
		mapping = maps.Clone(mapping)
		object[key] = mapping
	}
	return mapping
}

// ownedFields returns the fields that an earlier apply set, which the next one removes unless it sets them again.
func ownedFields(object kube.Object) any {
	for _, entry := range managers(object) {
		if isOurs(entry) {
			return lookUp(entry, "fieldsV1")
		}
	}
	return nil
}

func differs(before, after kube.Object) bool {
	return !reflect.DeepEqual(settings(before), settings(after)) || !reflect.DeepEqual(ownedFields(before), ownedFields(after))
}

// describe returns a diff from before, which is nil for a new object, to after.
func describe(label string, secret bool, before, after kube.Object) (string, error) {
	before, after = settings(before), settings(after)
	if reflect.DeepEqual(before, after) {
		return label + ": the values stay; which of them are managed changes\n", nil
	}
	if secret {
		hideValues(cloneAt(before, "data"), cloneAt(after, "data"), func(string) bool { return true })
		annotations := func(o kube.Object) kube.Object { return cloneAt(cloneAt(o, "metadata"), "annotations") }
		hideValues(annotations(before), annotations(after), func(key string) bool { return key == lastApplied })
		maps.DeleteFunc(after, isMisplaced)
	}
	updated, err := asYAML(after)
	if err != nil {
		return "", err
	}
	var old *host.Content
	if before != nil {
		content, err := asYAML(before)
		if err != nil {
			return "", err
		}
		old = &content
	}
	diff, err := files.Diff(label, old, updated)
	if !strings.HasSuffix(diff, "\n") {
		diff = label + ": too large for a diff\n"
	}
	return diff, err
}

// isMisplaced picks the fields of a Secret, not yet seen by the server, that may be its data under a wrong name or shape.
func isMisplaced(key string, v any) bool {
	_, isMapping := v.(map[string]any)
	return !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, key) && (key != "data" || !isMapping)
}

// hideValues leaves only the keys to see, and which of their values change.
func hideValues(before, after map[string]any, isHidden func(key string) bool) {
	for key, v := range after {
		if old, existed := before[key]; isHidden(key) {
			after[key] = "(hidden)"
			if existed && !reflect.DeepEqual(old, v) {
				after[key] = "(hidden, changed)"
			}
		}
	}
	for key := range before {
		if isHidden(key) {
			before[key] = "(hidden)"
		}
	}
}

func asYAML(object kube.Object) (host.Content, error) {
	text, err := yaml.Dump(withPlainNumbers(object), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return host.Text(string(text)), err
}

// withPlainNumbers keeps the server's numbers from being written as quoted text.
func withPlainNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.String()}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = withPlainNumbers(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(v))
		for key, item := range v {
			entries[key] = withPlainNumbers(item)
		}
		return entries
	}
	return v
}
