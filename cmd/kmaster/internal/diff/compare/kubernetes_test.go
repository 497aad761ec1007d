package compare_test

import (
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
)

func TestAChangeOfKubernetesVersionIsJudged(t *testing.T) {
	at := func(version string) string {
		return difftest.MainSLS + "v: {kubernetes.compatible: [program: /kubelet, version: " + version + `]}
/m.yaml: {file.managed: [contents: '{apiVersion: admissionregistration.k8s.io/v1beta1, kind: ValidatingAdmissionPolicy, metadata: {name: p}}']}
policy: {kubernetes.applied: [source: /m.yaml]}
`
	}
	difftest.Trees(t, at("1.34.3"), at("1.33.4")).Expect(cli.Failed, "Kubernetes 1.34.3 to 1.33.4 is a downgrade")
	difftest.Trees(t, at("1.33.4"), at("1.35.0")).Expect(cli.Failed, "upgrade to 1.34 first")
	difftest.Trees(t, at("1.33.4"), at("1.34.3")).Expect(cli.OK, "1.34 removed admissionregistration.k8s.io/v1beta1 for ValidatingAdmissionPolicy, which policy applies")
	difftest.Trees(t, at("1.32.4"), at("1.33.4")).Expect(cli.OK, "!removed admission")
	difftest.Trees(t, at("1.33.4"), at("1.33.1")).Expect(cli.OK, "!downgrade")
}
