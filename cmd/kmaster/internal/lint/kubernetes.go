package lint

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"kmaster/minion/preview"
	"kmaster/minion/state"
)

type removal struct {
	version, kind      string // an empty kind stands for all others of the version
	release, successor string
}

// removals follows Kubernetes' Deprecated API Migration Guide, up to release 1.32.
var removals = []removal{
	{"extensions/v1beta1", "Ingress", "1.22", "networking.k8s.io/v1"},
	{"extensions/v1beta1", "NetworkPolicy", "1.16", "networking.k8s.io/v1"},
	{"extensions/v1beta1", "PodSecurityPolicy", "1.16", "Pod Security Admission"},
	{"extensions/v1beta1", "", "1.16", "apps/v1"},
	{"apps/v1beta1", "", "1.16", "apps/v1"},
	{"apps/v1beta2", "", "1.16", "apps/v1"},
	{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration", "1.22", "admissionregistration.k8s.io/v1"},
	{"admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration", "1.22", "admissionregistration.k8s.io/v1"},
	{"apiextensions.k8s.io/v1beta1", "", "1.22", "apiextensions.k8s.io/v1"},
	{"apiregistration.k8s.io/v1beta1", "", "1.22", "apiregistration.k8s.io/v1"},
	{"authentication.k8s.io/v1beta1", "TokenReview", "1.22", "authentication.k8s.io/v1"},
	{"authorization.k8s.io/v1beta1", "", "1.22", "authorization.k8s.io/v1"},
	{"certificates.k8s.io/v1beta1", "CertificateSigningRequest", "1.22", "certificates.k8s.io/v1"},
	{"coordination.k8s.io/v1beta1", "Lease", "1.22", "coordination.k8s.io/v1"},
	{"networking.k8s.io/v1beta1", "Ingress", "1.22", "networking.k8s.io/v1"},
	{"networking.k8s.io/v1beta1", "IngressClass", "1.22", "networking.k8s.io/v1"},
	{"rbac.authorization.k8s.io/v1beta1", "", "1.22", "rbac.authorization.k8s.io/v1"},
	{"scheduling.k8s.io/v1beta1", "PriorityClass", "1.22", "scheduling.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSIDriver", "1.22", "storage.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSINode", "1.22", "storage.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "StorageClass", "1.22", "storage.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "VolumeAttachment", "1.22", "storage.k8s.io/v1"},
	{"batch/v1beta1", "CronJob", "1.25", "batch/v1"},
	{"discovery.k8s.io/v1beta1", "EndpointSlice", "1.25", "discovery.k8s.io/v1"},
	{"events.k8s.io/v1beta1", "Event", "1.25", "events.k8s.io/v1"},
	{"autoscaling/v2beta1", "", "1.25", "autoscaling/v2"},
	{"policy/v1beta1", "PodDisruptionBudget", "1.25", "policy/v1"},
	{"policy/v1beta1", "PodSecurityPolicy", "1.25", "Pod Security Admission"},
	{"node.k8s.io/v1beta1", "RuntimeClass", "1.25", "node.k8s.io/v1"},
	{"autoscaling/v2beta2", "", "1.26", "autoscaling/v2"},
	{"flowcontrol.apiserver.k8s.io/v1beta1", "", "1.26", "flowcontrol.apiserver.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSIStorageCapacity", "1.27", "storage.k8s.io/v1"},
	{"flowcontrol.apiserver.k8s.io/v1beta2", "", "1.29", "flowcontrol.apiserver.k8s.io/v1"},
	{"flowcontrol.apiserver.k8s.io/v1beta3", "", "1.32", "flowcontrol.apiserver.k8s.io/v1"},
}

// checkAPIs checks objects, and the items of those that are lists.
func checkAPIs(file writtenFile, objects []*yaml.Node) []Finding {
	var found []Finding
	for _, object := range objects {
		version, kind := field(object, "apiVersion"), field(object, "kind").Value
		if kind == "" {
			continue
		}
		found = append(found, checkAPIs(file, field(object, "items").Content)...)
		at := slices.IndexFunc(removals, func(r removal) bool { return r.version == version.Value && (r.kind == "" || r.kind == kind) })
		if at < 0 {
			continue
		}
		if file.sensitive {
			kind = "this kind"
		}
		f := removedAPI.at(file.source(version.Line), "Kubernetes %s removed %s for %s", removals[at].release, removals[at].version, kind)
		f.Fix = "Move to " + removals[at].successor + "; fields may differ too."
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
		text := manifestOf(s)
		documents, _ := parseYAML(text)
		for _, f := range checkAPIs(writtenFile{s.Chunk.Name, text, s.Sensitive, r.sourceOf(s, s.Chunk.Name, text)}, documents) {
			r.report(r.atState(s, f))
		}
	}
}

// manifestOf returns a state's contents or source, or nothing if that is a download or cannot be read.
func manifestOf(s preview.State) string {
	for _, input := range s.Inputs() {
		if len(input.Parts) != 1 || input.Parts[0].Err != nil || !s.RoleOf(input.Argument).Is(state.Source|state.Contents) {
			continue
		}
		if input.Parts[0].Rendered {
			return input.Parts[0].Text
		}
		text, _ := input.Parts[0].File.Text()
		return text
	}
	text, _ := s.Value(state.Contents).(string)
	return text
}
