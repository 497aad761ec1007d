package offline_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"kmaster"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

func shipped(t *testing.T) offline.Compiler {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, kmaster.Tree); err != nil {
		t.Fatal(err)
	}
	return compilerOf(t, dir)
}

func compilerOf(t *testing.T, dir string) offline.Compiler {
	t.Helper()
	opened, err := tree.Open(tree.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	cache := render.NewCache()
	settings, err := top.ReadSettings(opened, cache)
	if err != nil {
		t.Fatal(err)
	}
	return offline.Compiler{Tree: opened, Cache: cache, Matrix: settings.Matrix}
}

func TestBundlesLandInTheirCells(t *testing.T) {
	want := map[string]string{"logrotate": "GCE: M n, Vagrant: n, AWS: M n, Azure: M n, OpenStack: M n, Hetzner: M n"}
	for cell, bundles := range map[string]string{
		"M n": "base cni debian-auto-upgrades docker kube-proxy kubelet ntp supervisord",
		"M":   "etcd generate-cert kube-addons kube-apiserver kube-client-tools kube-controller-manager kube-node-labels kube-scheduler",
		"n":   "kube-api-proxy",
	} {
		for bundle := range strings.FieldsSeq(bundles) {
			want[bundle] = fmt.Sprintf("GCE: %s, Vagrant: %[1]s, AWS: %[1]s, Azure: %[1]s, OpenStack: %[1]s, Hetzner: %[1]s", cell)
		}
	}
	compiler := shipped(t)
	got := map[string]string{}
	for _, provider := range compiler.Matrix.Providers {
		marks := map[string][]string{}
		for _, role := range compiler.Matrix.Roles {
			for _, bundle := range bundlesOf(t, compiler, offline.Profile{Role: role, Provider: provider}) {
				marks[bundle] = append(marks[bundle], role.Label)
			}
		}
		for bundle, cell := range marks {
			got[bundle] = strings.TrimPrefix(fmt.Sprintf("%s, %s: %s", got[bundle], provider.Label, strings.Join(cell, " ")), ", ")
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// bundlesOf names the bundles whose states a profile gets, by the top file or by an include.
func bundlesOf(t *testing.T, compiler offline.Compiler, profile offline.Profile) []string {
	t.Helper()
	compiled, err := compiler.Compile(t.Context(), profile, nil)
	if err != nil {
		t.Fatalf("%s: %v", profile, err)
	}
	var bundles []string
	for _, chunk := range compiled.Chunks {
		if bundle, _, _ := strings.Cut(chunk.SLS, "."); !slices.Contains(bundles, bundle) {
			bundles = append(bundles, bundle)
		}
	}
	return bundles
}

func TestSettingsReachTheirStates(t *testing.T) {
	const natted = "{number: 3, addresses: [10.0.2.15, 172.17.0.1, '2001:db8::1', 88.99.0.7, 192.168.56.11]}"
	cases := []struct {
		name, grains, set string
		id, arg, want     string
	}{
		{"amd64", "", "", "kubelet-binary", "source", "https://dl.k8s.io/release/v1.34.10/bin/linux/amd64/kubelet"},
		{"arm64", "osarch: arm64", "", "kube-proxy-binary", "source", "/linux/arm64/kube-proxy"},
		{"arm64 checksum", "osarch: arm64", "", "kube-proxy-binary", "source_hash", "sha256=86dbc6663e3b"},
		{"cgroup driver", "", "kubernetes:cgroup_driver=cgroupfs", "kubelet-config", "dataset", "'cgroupDriver': 'cgroupfs'"},
		{"quoted variable", "", "etcd:config:log-outputs=a $b", "etcd-config", "contents", "ETCD_LOG_OUTPUTS='a $b'"},
		{"dropped flag", "", "kube_scheduler:flags:bind-address=null", "kube-scheduler-flags", "contents", ".kubeconfig --kubeconfig"},

		{"API name", "", "kubernetes:api_server=https://api.example.com", "kube-apiserver-certificate", "alt_names", "['api.example.com', "},
		{"API address", "", "kubernetes:api_server=https://[fd00::1]:443/", "kube-apiserver-certificate", "alt_names", "['fd00::1', "},
		{"API Service", "", "kubernetes:service_cidr=172.20.4.0/22; kubernetes:dns_ip=172.20.4.10", "kube-apiserver-certificate", "alt_names", "'172.20.4.1'"},
		{"failover", "", "kubernetes:api_server=https://api:443", "kubelet-kubeconfig", "dataset", "'server': 'https://127.0.0.1:6443'"},
		{"load balancer", "", "kubernetes:api_server=https://api:443; kubernetes:load_balanced=true", "kubelet-kubeconfig", "dataset", "'server': 'https://api:443'"},

		{"Vagrant's address", "{cloud: vagrant, kmaster: " + natted + "}", "", "kubelet-flags", "contents", "--node-ip=192.168.56.11"},
		{"chosen address", "kmaster: " + natted, "kubernetes:node_cidr=88.99.0.0/16", "kubelet-flags", "contents", "--node-ip=88.99.0.7"},
		{"no address", "kmaster: " + natted, "kubernetes:node_cidr=10.9.0.0/16", "node-is-unfit", "comment", "an IPv4 address"},
		{"ID that is no node name", "id: Web_1", "", "node-is-unfit", "comment", "This one is Web_1"},
		{"AWS's ARP cache", "cloud: aws", "", "sysctl-net.ipv4.neigh.default.gc_thresh1", "value", "0"},
		{"Azure's clock", "cloud: azure", "", "chrony-config", "contents", "refclock PHC"},
		{"unknown provider's clock", "cloud: other", "", "chrony-config", "contents", "debian.pool.ntp.org"},
		{"Hetzner's controller", "cloud: hetzner", "", "kubelet-flags", "contents", "--cloud-provider=external"},
		{"your own controller", "cloud: aws", "provider:external_cloud_provider=true", "kube-controller-manager-flags", "contents", "--cloud-provider=external"},

		{"pod range", "kmaster: {number: 255, addresses: [10.0.0.1]}", "", "cni-config", "dataset", "'10.244.255.0/24'"},
		{"small pod range", "kmaster: {number: 1027, addresses: [10.0.0.1]}", "kubernetes:pod_cidr=10.64.0.0/12; cni:node_prefix=26", "cni-config", "dataset", "'10.65.0.192/26'"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			compiled, err := compileBundles(t, c.grains, c.set)
			if err != nil {
				t.Fatal(err)
			}
			at := slices.IndexFunc(compiled.Chunks, func(chunk *sls.Chunk) bool { return chunk.ID == c.id })
			if at < 0 {
				t.Fatalf("there is no state %s", c.id)
			}
			if got := value.Str(compiled.Chunks[at].Args.Get(c.arg)); !strings.Contains(got, c.want) {
				t.Errorf("%s of %s is %s, which lacks %s", c.arg, c.id, got, c.want)
			}
		})
	}
}

func TestBadSettingsDoNotCompile(t *testing.T) {
	for _, c := range []struct{ grains, set, want string }{
		// With the old checksum the old binary would pass for the new version.
		{"", "kubernetes:version=1.99.0", "no checksum at kubernetes:sha256:1.99.0:amd64:kubelet"},
		{"", "kubernetes:api_server=10.0.0.1:6443", "must look like https://HOST:PORT"},
		{"", "kube_proxy:mode=nftables", "goes in kube_proxy:config:mode"},
		{"", "kubernetes:pod_cidr=10.244.7.0/16", "must start its network"},
		{"", "kubernetes:service_cidr=172.20.0.0/16; kubernetes:dns_ip=10.96.0.10", "kubernetes:dns_ip must lie in"},
		{"kmaster: {number: 256, addresses: [10.0.0.1]}", "", "no range left for node number 256"},
	} {
		if _, err := compileBundles(t, c.grains, c.set); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want an error with %q", c.grains, c.set, err, c.want)
		}
	}
}

// compileBundles compiles most bundles for a worker, with grains as YAML and pillar overrides joined by "; ".
func compileBundles(t *testing.T, grains, set string) (offline.Compiled, error) {
	t.Helper()
	compiler := shipped(t)
	compiler.Set = slices.DeleteFunc(strings.Split(set, "; "), func(override string) bool { return override == "" })
	loaded, err := codec.LoadYAML("grains", []byte(cmp.Or(grains, "{}")))
	if err != nil {
		t.Fatal(err)
	}
	profile := offline.Profile{Role: top.Variant{Name: "node"}, Grains: loaded.(*value.Dict)}
	return compiler.Compile(t.Context(), profile, []string{"kubelet", "kube-proxy", "cni", "ntp", "kube-controller-manager", "kube-scheduler"})
}
