package offline_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kmaster"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
)

// These IDs end in an item of the pillar.
var listedID = regexp.MustCompile(`^(kmod|sysctl)-`)

func TestEveryIDStandsInItsFile(t *testing.T) {
	compiler := shipped(t)
	compiler.Set = []string{"metrics_server:enabled=true", "admission_controls:enabled=true", "cluster_autoscaler={enabled: true, flags: {nodes: a}}"}
	for _, provider := range compiler.Matrix.Providers {
		for _, role := range compiler.Matrix.Roles {
			compiled, err := compiler.Compile(t.Context(), offline.Profile{Role: role, Provider: provider}, nil)
			must.Succeed(t, err)
			for _, chunk := range compiled.Chunks {
				stem := "states/" + strings.ReplaceAll(chunk.SLS, ".", "/")
				text, err := fs.ReadFile(kmaster.Tree, stem+".sls")
				if err != nil {
					text, err = fs.ReadFile(kmaster.Tree, stem+"/init.sls")
				}
				must.Succeed(t, err)
				if !strings.Contains("\n"+string(text), "\n"+chunk.ID+":") && !listedID.MatchString(chunk.ID) {
					t.Fatalf("no line of %s starts with %s", stem, chunk.ID)
				}
			}
		}
	}
}

func argumentOf(t *testing.T, compiled offline.Compiled, id, argument string) string {
	t.Helper()
	at := slices.IndexFunc(compiled.Chunks, func(chunk *sls.Chunk) bool { return chunk.ID == id })
	if at < 0 {
		t.Fatalf("there is no state %s", id)
	}
	if argument == "name" {
		return compiled.Chunks[at].Name
	}
	return value.Str(compiled.Chunks[at].Args.Get(argument))
}

func TestASettingReachesAllThatDependsOnIt(t *testing.T) {
	for _, c := range []struct{ set, id, argument, want string }{
		{"kubelet:flags:a=[x, true, null, 2]", "kubelet-flags", "contents", "--a=x --a=true --a=2 --config"},
		{"kubelet:flags:a={y: false, x: 1, z: null}", "kubelet-flags", "contents", "--a=x=1,y=false --config"},
		{"kubelet:flags:a=[]", "kubelet-flags", "contents", "--a= --config"},
		{"kubelet:flags:register-with-taints=['a:NoSchedule', 'b:NoExecute']", "kubelet-flags", "contents", "--register-with-taints=a:NoSchedule,b:NoExecute"},
		{"kubelet:flags:eviction-hard={memory.available: 1Gi}", "kubelet-flags", "contents", "--eviction-hard=memory.available<1Gi"},

		{"kube_proxy:flags={proxy-mode: nftables}", "kube-proxy-config", "dataset", "'mode': 'nftables'"},
		{"kube_proxy:flags={conntrack-min: '7'}", "kube-proxy-config", "dataset", "'conntrack': {'min': 7}"},
		{"kube_proxy:flags={feature-gates: 'A=true,B=false'}", "kube-proxy-config", "dataset", "'featureGates': {'A': True, 'B': False}"},
		{"kube_proxy:flags={v: 4, profiling: true}", "kube-proxy-flags", "contents", "ARGS=--v=4"},
		{"kube_proxy:flags={healthz-bind-address: '0.0.0.0:1256'}", "kube-proxy-healthy", "name", "http://127.0.0.1:1256/livez"},

		{"kubelet:config:healthzPort=1248", "kubelet-healthy", "name", "http://127.0.0.1:1248/healthz"},
		{"kubelet:config:healthzPort=1248", "supervisord-config", "contents", "http://127.0.0.1:1248/healthz"},
		{"kubelet:config:healthzPort=1248; kubelet:flags:healthz-port=2248", "supervisord-config", "contents", "http://127.0.0.1:2248/healthz"},
		{"kubelet:config:healthzPort=0", "supervisord-config", "contents", "watchdog-docker.log']"},
		{"kubernetes:service_cidr=172.20.4.0/22", "kubelet-config", "dataset", "'clusterDNS': ['172.20.4.10']"},
		{"kube_apiserver:flags:secure-port=7443", "kube-apiserver-ready", "name", "https://127.0.0.1:7443/readyz"},
		{"kube_apiserver:flags:secure-port=7443", "kubelet-kubeconfig", "dataset", "https://127.0.0.1:7443"},
		{"containerd:packages=[containerd.io: '2.1*', runc]", "containerd-is-new-enough", "pkgs", "[{'containerd.io': '2.1*'}]"},
	} {
		compiler := shipped(t)
		compiler.Set = strings.Split(c.set, "; ")
		compiled, err := compiler.Compile(t.Context(), offline.Profile{Role: compiler.Matrix.Roles[0]}, nil)
		must.Succeed(t, err)
		if got := argumentOf(t, compiled, c.id, c.argument); !strings.Contains(got, c.want) {
			t.Errorf("with %s, %s of %s is %s, which lacks %s", c.set, c.argument, c.id, got, c.want)
		}
	}
}

func TestWhatCannotWorkIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ grains, set, want string }{
		{"{os: Rocky, os_family: RedHat, osrelease: '9.4', osarch: x86_64}", "", "Rocky 9.4 is not supported"},
		{"{osrelease: '12', oscodename: bookworm}", "", "Debian 12 is not supported"},
		{"{os: Ubuntu, osrelease: '24.10'}", "", "Ubuntu 24.10 is not supported"},
		{"", "kube_proxy:flags:cleanup=true", "would ignore kube_proxy:flags:cleanup"},
		{"", "kubelet:flags:a=[[b]]", "the flag a has a list or a mapping within another"},
		{"", "kubelet:flags:--v=2", "no leading dashes"},
	} {
		if _, err := compileBundles(t, c.grains, c.set); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want an error with %q", c.grains, c.set, err, c.want)
		}
	}
}

func TestUbuntuGetsDebiansStates(t *testing.T) {
	ids := func(grains string) (all []string) {
		compiled, err := compileBundles(t, grains, "")
		must.Succeed(t, err)
		for _, chunk := range compiled.Chunks {
			all = append(all, chunk.ID)
		}
		return all
	}
	must.EqualItems(t, "the states", ids("{os: Ubuntu, osrelease: '24.04', oscodename: noble}"), ids("osrelease: '13.1'"))
}

func TestMacrosGiveWholeStates(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, os.CopyFS(dir, kmaster.Tree))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "states/own.sls"), []byte(`
{% from 'macros.jinja' import binary, certificate, daemon, kubeconfig %}
{% from 'kube-addons/macros.jinja' import addon %}
include: [kube-apiserver]
{{ binary('kube-proxy') }}
{{ certificate('kube-proxy') }}
{{ kubeconfig('kube-proxy') }}
{{ daemon('kube-proxy', {'v': 2}, watch=['kube-proxy-kubeconfig'], require=[]) }}
{{ addon('own', 'kube-addons/coredns.yaml.jinja') }}
`), 0o600))
	compiler := compilerOf(t, dir)
	compiled, err := compiler.Compile(t.Context(), offline.Profile{Role: compiler.Matrix.Roles[0]}, []string{"own"})
	must.Succeed(t, err)
	var ids []string
	for _, chunk := range compiled.Chunks {
		if chunk.SLS == "own" {
			ids = append(ids, chunk.ID)
		}
	}
	must.EqualItems(t, "the states", ids, strings.Fields(`kube-proxy-binary kube-proxy-certificate kube-proxy-kubeconfig kube-proxy-flags
		kube-proxy-unit kube-proxy kube-proxy-stays-up own-manifest own-applied`))
}
