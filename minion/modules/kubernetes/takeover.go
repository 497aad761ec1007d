package kubernetes

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"kmaster/internal/api/kube"
)

// This file takes an object over from kubectl apply. The server removes a field that a manifest drops only if no other
// manager has it, so kubectl's fields must become ours first.

// fieldSet is the fieldsV1 of a manager: a tree with keys such as f:NAME, k:{KEYS} and v:VALUE.
// It has a node itself if that is a leaf or has the key ".".
type fieldSet = map[string]any

func managers(object kube.Object) []any {
	entries, _ := lookUp(object, "metadata", "managedFields").([]any)
	return entries
}

func fieldsOf(entry any) fieldSet {
	set, _ := lookUp(entry, "fieldsV1").(fieldSet)
	return set
}

func isOurs(entry any) bool {
	return textAt(entry, "manager") == kube.FieldManager && textAt(entry, "operation") == "Apply"
}

// isKubectl picks the managers that stand for an earlier kubectl apply. One with --server-side counts only until we have
// applied the object: after that, it is how another person or program adds fields of its own.
func (c *change) isKubectl(entry any) bool {
	switch manager := textAt(entry, "manager"); {
	case textAt(entry, "subresource") != "":
		return false
	case textAt(entry, "operation") == "Apply":
		return manager == "kubectl" && ownedFields(c.live) == nil
	default:
		return manager == "kubectl-client-side-apply" || lookUp(fieldsOf(entry), "f:metadata", "f:annotations", "f:"+lastApplied) != nil
	}
}

// takeOver makes kubectl's fields ours in an object that has just been applied, and applies it again, which removes
// those that the manifest lacks.
func (c *change) takeOver(ctx context.Context, client *kube.Client) error {
	if !slices.ContainsFunc(managers(c.wanted), c.isKubectl) {
		return nil
	}
	// A manifest that sets nothing but the name has left no entry.
	ours := map[string]any{"manager": kube.FieldManager, "operation": "Apply", "apiVersion": c.apiVersion, "fieldsType": "FieldsV1"}
	entries, fields := []any{ours}, fieldSet(nil)
	for _, entry := range managers(c.wanted) {
		if isOurs(entry) || c.isKubectl(entry) {
			fields = union(fields, fieldsOf(entry))
		} else {
			entries = append(entries, entry)
		}
	}
	ours["fieldsV1"] = fields
	_, err := client.Patch(ctx, c.at, []kube.Operation{
		{Op: "replace", Path: "/metadata/managedFields", Value: entries},
		// With this, the server refuses the patch if the object has changed meanwhile.
		{Op: "replace", Path: "/metadata/resourceVersion", Value: lookUp(c.wanted, "metadata", "resourceVersion")},
	}, false)
	if err == nil {
		c.wanted, err = client.Apply(ctx, c.at, c.document, false)
	}
	return err
}

// previewTakeOver is takeOver for a dry run, which cannot build on an earlier one. So it removes the fields here, and
// has the server check the result and put its defaults back.
func (c *change) previewTakeOver(ctx context.Context, client *kube.Client) (err error) {
	var dropped, kept fieldSet
	for _, entry := range managers(c.wanted) {
		if c.isKubectl(entry) {
			dropped, c.adopts = union(dropped, fieldsOf(entry)), true
		} else {
			kept = union(kept, fieldsOf(entry))
		}
	}
	if !c.adopts {
		return nil
	}
	pruned, _ := prune(c.wanted, dropped, kept).(map[string]any)
	c.wanted, err = client.Patch(ctx, c.at, []kube.Operation{{Op: "replace", Path: "", Value: pruned}}, true)
	return err
}

func hasItself(set fieldSet) bool { return set != nil && (len(set) == 0 || set["."] != nil) }

func union(a, b fieldSet) fieldSet {
	if a == nil {
		return b
	}
	all := maps.Clone(a)
	for key, below := range b {
		mine, _ := all[key].(fieldSet)
		theirs, _ := below.(fieldSet)
		all[key] = union(mine, theirs)
	}
	if len(all) > 0 && (hasItself(a) || hasItself(b)) {
		all["."] = fieldSet{}
	}
	return all
}

// prune returns a copy of a value without the fields that are in dropped and not in kept.
func prune(v any, dropped, kept fieldSet) any {
	switch v := v.(type) {
	case map[string]any:
		rest := map[string]any{}
		for name, item := range v {
			if item, stays := pruneChild(item, dropped["f:"+name], kept["f:"+name]); stays {
				rest[name] = item
			}
		}
		return rest
	case []any:
		rest := []any{}
		for _, item := range v {
			if item, stays := pruneChild(item, itemSet(dropped, item), itemSet(kept, item)); stays {
				rest = append(rest, item)
			}
		}
		return rest
	}
	return v
}

func pruneChild(v, dropped, kept any) (_ any, stays bool) {
	droppedSet, _ := dropped.(fieldSet)
	keptSet, _ := kept.(fieldSet)
	if droppedSet == nil {
		return v, true
	}
	return prune(v, droppedSet, keptSet), keptSet != nil || !hasItself(droppedSet)
}

// itemSet returns the part of a list's set that is about one item, or nil.
func itemSet(set fieldSet, item any) any {
	for key, below := range set {
		kind, text, _ := strings.Cut(key, ":")
		var selector any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&selector) != nil {
			continue
		}
		keys, _ := selector.(map[string]any)
		matches := kind == "k" || kind == "v" && reflect.DeepEqual(selector, item)
		for name, wanted := range keys {
			matches = matches && reflect.DeepEqual(lookUp(item, name), wanted)
		}
		if matches {
			return below
		}
	}
	return nil
}
