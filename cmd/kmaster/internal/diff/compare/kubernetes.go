package compare

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/api/kube"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// reportUpgrade makes an error of a change of Kubernetes' version that the nodes would refuse. For a good one, it
// warns of the manifests that the new version cannot take.
func (d *differ) reportUpgrade() {
	from, before := d.base.kubernetesVersion()
	to, after := d.head.kubernetesVersion()
	if before == nil || after == nil || from.Minor == to.Minor {
		return
	}
	if err := kube.CheckUpgrade(from, to); err != nil {
		d.result.Errors = append(d.result.Errors, d.problem(Head, diag.Problem{Pos: after.Chunk.Pos, Message: err.Error()}, "Kubernetes "))
		return
	}
	for _, s := range d.head.states {
		if s.Subject != state.Manifest || !s.Supported {
			continue
		}
		for _, object := range objectsIn(d.head.manifestOf(s)) {
			removal, found := kube.RemovalOf(object.APIVersion, object.Kind)
			if !found || removal.Minor > to.Minor {
				continue
			} else if s.Sensitive {
				object.Kind = "a kind"
			}
			d.warn(Head, diag.Problem{Pos: s.Chunk.Pos, Message: removal.Describe(object.Kind) + ", which " + s.id() + " applies; move to " + removal.Successor}, "")
		}
	}
}

// kubernetesVersion returns the version that a side installs, and the state that says so. That is nil if none does.
func (o *sidePreview) kubernetesVersion() (kube.Version, *sideState) {
	for _, s := range o.states {
		if version, err := kube.ParseVersion(value.Str(s.Value(state.KubernetesVersion))); err == nil {
			return version, s
		}
	}
	return kube.Version{}, nil
}

// manifestOf also finds a manifest that another state writes to the node.
func (o *sidePreview) manifestOf(s *sideState) string {
	for _, name := range s.LocalSources() {
		if entry, err := o.node.At(name); err == nil && entry.Open != nil && entry.Size >= 0 {
			text, _ := entry.Read() // it is in memory
			return string(text)
		}
	}
	return s.Manifest()
}

type manifestObject struct {
	APIVersion string           `yaml:"apiVersion"`
	Kind       string           `yaml:"kind"`
	Items      []manifestObject `yaml:"items"`
}

// objectsIn stops at a fault, which the state reports.
func objectsIn(manifest string) (objects []manifestObject) {
	loader, err := yaml.NewLoader(strings.NewReader(manifest))
	for err == nil {
		var object manifestObject
		if err = loader.Load(&object); err == nil {
			objects = append(append(objects, object), object.Items...)
		}
	}
	return objects
}
