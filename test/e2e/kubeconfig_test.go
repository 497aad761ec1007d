package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/api/pki"
	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestKubeconfig(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Write("top.sls.yaml", "certificates: {api: {ca: kubernetes, target: '*', common_name: api, usages: server}}\nbase: {'*': [ca]}")
	c.Write("states/ca.sls", c.Path("ca.crt")+": {pki.ca: [ca: kubernetes]}")
	c.Join("m", "--role", "master")
	c.Kmaster("kubeconfig").Expect(1, `there is no CA "kubernetes"`)
	c.Kmaster("apply").Expect(0)
	c.Kmaster("nodes", "set", "m", "--address", "2001:db8::1").Expect(0)

	var config struct {
		Clusters []struct{ Cluster map[string]string }
		Users    []struct{ User map[string]string }
	}
	if err := yaml.Unmarshal([]byte(c.Kmaster("kubeconfig", "--ttl", "2h", "--ca", "kubernetes").Expect(0).Stdout), &config); err != nil {
		t.Fatal(err)
	}
	decode := func(text string) []byte {
		data, _ := base64.StdEncoding.DecodeString(text) // what is cut short fails below
		return data
	}
	cluster, user := config.Clusters[0].Cluster, config.Users[0].User
	must.Equal(t, "the server", cluster["server"], "https://[2001:db8::1]:6443")
	must.Equal(t, "the CA", string(decode(cluster["certificate-authority-data"])), c.Read("ca.crt"))
	pair, err := tls.X509KeyPair(decode(user["client-certificate-data"]), decode(user["client-key-data"]))
	ca, _ := pki.ParseCertificate(c.Read("ca.crt"))
	if err != nil || pair.Leaf.CheckSignatureFrom(ca) != nil {
		t.Fatalf("the certificate is not the key's, or not the CA's: %v", err)
	}
	must.Equal(t, "the subject", pair.Leaf.Subject.String(), "CN=admin,O=kmaster:admins")
	must.Equal(t, "its life", time.Until(pair.Leaf.NotAfter).Round(time.Hour), 2*time.Hour)

	for want, flags := range map[string][]string{
		"CN=alice,O=dev+O=ops":              {"--user", "alice", "--group", "ops", "--group", "dev"},
		"CN=kmaster:admin,O=system:masters": {"--group", "system:masters"},
	} {
		must.Succeed(t, yaml.Unmarshal([]byte(c.Kmaster(append([]string{"kubeconfig"}, flags...)...).Expect(0).Stdout), &config))
		cert := must.Get(pki.ParseCertificate(string(decode(config.Users[0].User["client-certificate-data"]))))
		must.Equal(t, "the subject", cert.Subject.String(), want)
	}
	c.Kmaster("audit").Expect(0, "user=alice groups=dev,ops")
	c.Kmaster("kubeconfig", "--group", "").Expect(1, "cannot name a user or a group")

	for given, want := range map[string]string{
		"api.example.com": "https://api.example.com:6443", "192.0.2.1:443": "https://192.0.2.1:443",
		"https://127.0.0.1:6443": "https://[2001:db8::1]:6443", "localhost": "https://[2001:db8::1]:6443",
	} {
		c.Kmaster("apply", "--set", "kubernetes:api_server="+given).Expect(0)
		c.Kmaster("kubeconfig").Expect(0, want)
	}
	c.Kmaster("kubeconfig", "--server", "https://lb.example.com", "-o", "json").Expect(0, `"https://lb.example.com"`)
	c.Kmaster("kubeconfig", "--server", "http://lb.example.com").Expect(1, "https URL")
	c.Kmaster("kubeconfig", "--ttl", "9000h").Expect(1, "--ttl must be")

	c.Join("late", "--apply")
	must.Eventually(t, "the new node has converged", func() bool { return strings.Contains(c.Kmaster("jobs").Stdout, "kmaster:catch-up") })
}

func TestOfflineProfilesHaveNumbersAndAddresses(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.Write("top.sls.yaml", "matrix: {roles: {a: {}, b: {}}, providers: {x: {}, y: {}}}\nbase: {'*': [peers]}")
	w.Write("states/peers.sls", `/peers: {file.managed: [contents: '{{ grains.kmaster.number }}:
{%- for id, n in salt['mine.get']('role:a', 'kmaster.node', 'compound').items() %} {{ n.provider }}/{{ n.number }}/{{ n.addresses[0] }}{% endfor %}']}`)
	got := w.Run("kmaster", "render", "--role", "b", "--provider", "y", "--file", "/peers").Expect(0).Line()
	must.Equal(t, "the file", got, "3: x/0/192.0.2.10 y/2/192.0.2.12")
}
