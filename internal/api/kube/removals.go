package kube

import "fmt"

// Removal is an API that Kubernetes has stopped serving.
type Removal struct {
	apiVersion, kind string // an empty kind stands for all others of the version
	Minor            int    // of the first version without it
	Successor        string
}

// Describe says what has gone, for an object of a kind.
func (r Removal) Describe(kind string) string {
	return fmt.Sprintf("Kubernetes 1.%d removed %s for %s", r.Minor, r.apiVersion, kind)
}

// RemovalOf reports whether some version of Kubernetes lacks a kind in an API version.
func RemovalOf(apiVersion, kind string) (Removal, bool) {
	for _, r := range removals {
		if r.apiVersion == apiVersion && (r.kind == "" || r.kind == kind) {
			return r, true
		}
	}
	return Removal{}, false
}

// removals follows Kubernetes' Deprecated API Migration Guide and the lifecycles in k8s.io/api, up to release 1.36.
var removals = []Removal{
	{"extensions/v1beta1", "Ingress", 22, "networking.k8s.io/v1"},
	{"extensions/v1beta1", "NetworkPolicy", 16, "networking.k8s.io/v1"},
	{"extensions/v1beta1", "PodSecurityPolicy", 16, "Pod Security Admission"},
	{"extensions/v1beta1", "", 16, "apps/v1"},
	{"apps/v1beta1", "", 16, "apps/v1"},
	{"apps/v1beta2", "", 16, "apps/v1"},
	{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration", 22, "admissionregistration.k8s.io/v1"},
	{"admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration", 22, "admissionregistration.k8s.io/v1"},
	{"apiextensions.k8s.io/v1beta1", "", 22, "apiextensions.k8s.io/v1"},
	{"apiregistration.k8s.io/v1beta1", "", 22, "apiregistration.k8s.io/v1"},
	{"authentication.k8s.io/v1beta1", "TokenReview", 22, "authentication.k8s.io/v1"},
	{"authorization.k8s.io/v1beta1", "", 22, "authorization.k8s.io/v1"},
	{"certificates.k8s.io/v1beta1", "CertificateSigningRequest", 22, "certificates.k8s.io/v1"},
	{"coordination.k8s.io/v1beta1", "Lease", 22, "coordination.k8s.io/v1"},
	{"networking.k8s.io/v1beta1", "Ingress", 22, "networking.k8s.io/v1"},
	{"networking.k8s.io/v1beta1", "IngressClass", 22, "networking.k8s.io/v1"},
	{"rbac.authorization.k8s.io/v1beta1", "", 22, "rbac.authorization.k8s.io/v1"},
	{"scheduling.k8s.io/v1beta1", "PriorityClass", 22, "scheduling.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSIDriver", 22, "storage.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSINode", 22, "storage.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "StorageClass", 22, "storage.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "VolumeAttachment", 22, "storage.k8s.io/v1"},
	{"batch/v1beta1", "CronJob", 25, "batch/v1"},
	{"discovery.k8s.io/v1beta1", "EndpointSlice", 25, "discovery.k8s.io/v1"},
	{"events.k8s.io/v1beta1", "Event", 25, "events.k8s.io/v1"},
	{"autoscaling/v2beta1", "", 25, "autoscaling/v2"},
	{"policy/v1beta1", "PodDisruptionBudget", 25, "policy/v1"},
	{"policy/v1beta1", "PodSecurityPolicy", 25, "Pod Security Admission"},
	{"node.k8s.io/v1beta1", "RuntimeClass", 25, "node.k8s.io/v1"},
	{"autoscaling/v2beta2", "", 26, "autoscaling/v2"},
	{"flowcontrol.apiserver.k8s.io/v1beta1", "", 26, "flowcontrol.apiserver.k8s.io/v1"},
	{"storage.k8s.io/v1beta1", "CSIStorageCapacity", 27, "storage.k8s.io/v1"},
	{"flowcontrol.apiserver.k8s.io/v1beta2", "", 29, "flowcontrol.apiserver.k8s.io/v1"},
	{"flowcontrol.apiserver.k8s.io/v1beta3", "", 32, "flowcontrol.apiserver.k8s.io/v1"},
	{"authentication.k8s.io/v1beta1", "SelfSubjectReview", 33, "authentication.k8s.io/v1"},
	{"admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicy", 34, "admissionregistration.k8s.io/v1"},
	{"admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicyBinding", 34, "admissionregistration.k8s.io/v1"},
}
