package kubernetes

import (
	"encoding/json"

	"sigs.k8s.io/yaml"

	"kmaster/internal/api/kube"
	"kmaster/internal/base/diag"
)

// secretMark is on an object whose manifest was made from a secret. The object outlives that secret's place in the
// pillar, and any node may be the next to apply it, so only the object itself can tell that its text must stay unseen.
const secretMark = "kmaster/holds-secret"

func holdsSecret(live kube.Object) bool {
	return lookUp(live, "metadata", "annotations", secretMark) != nil
}

// markSecret adds the annotation. The apply that drops the secret drops that too.
func (o *object) markSecret() error {
	if o.isSecret() {
		return nil
	}
	// As the server reads YAML, and with numbers left as they are written.
	var fields kube.Object
	keepNumbers := func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d }
	if yaml.Unmarshal(o.document, &fields, keepNumbers) != nil {
		return diag.At(o.pos, "%s %s cannot be written as JSON", o.kind, o.name)
	}
	metadata := cloneAt(fields, "metadata")
	if metadata == nil {
		return diag.At(o.pos, "%s %s: metadata must be a mapping", o.kind, o.name)
	}
	if metadata["annotations"] == nil {
		metadata["annotations"] = kube.Object{}
	}
	annotations := cloneAt(metadata, "annotations")
	if annotations == nil {
		return diag.At(o.pos, "%s %s: metadata.annotations must be a mapping", o.kind, o.name)
	}
	annotations[secretMark] = "true"
	var err error
	o.document, err = json.Marshal(fields)
	return err
}
