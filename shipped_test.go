package kmaster_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"kmaster"
	"kmaster/internal/offline"
	"kmaster/internal/render"
	"kmaster/internal/sls"
	"kmaster/internal/top"
	"kmaster/internal/tree"
	"kmaster/internal/value"
)

func shipped(t *testing.T) offline.Compiler {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, kmaster.Tree); err != nil {
		t.Fatal(err)
	}
	opened, err := tree.Open(tree.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return offline.Compiler{Tree: opened, Cache: render.NewCache()}
}

func TestBundlesLandInTheirCells(t *testing.T) {
	want := map[string]string{
		"base":       "GCE: M n, Vagrant: M n, AWS: M n, Azure: M n",
		"docker":     "GCE: M n, Vagrant: M n, AWS: M n, Azure: M n",
		"etcd":       "GCE: M, Vagrant: M, AWS: M, Azure: M",
		"kube-proxy": "GCE: n, Vagrant: n, AWS: n, Azure: n",
		"kubelet":    "GCE: M n, Vagrant: M n, AWS: M n, Azure: M n",
		"logrotate":  "GCE: M n, Vagrant: n, AWS: M n, Azure: M n",
	}
	compiler := shipped(t)
	settings, err := top.ReadSettings(compiler.Tree, compiler.Cache)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, provider := range settings.Matrix.Providers {
		marks := map[string][]string{}
		for _, role := range settings.Matrix.Roles {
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
		if !slices.Contains(bundles, chunk.SLS) {
			bundles = append(bundles, chunk.SLS)
		}
	}
	return bundles
}

func TestSettingsReachTheirStates(t *testing.T) {
	cases := []struct {
		name, arch, set string
		id, arg, want   string
	}{
		{"amd64", "amd64", "", "kubelet-binary", "source", "https://dl.k8s.io/release/v1.34.10/bin/linux/amd64/kubelet"},
		{"arm64", "arm64", "", "kube-proxy-binary", "source", "/linux/arm64/kube-proxy"},
		{"arm64 checksum", "arm64", "", "kube-proxy-binary", "source_hash", "sha256=86dbc6663e3b"},
		{"API address", "amd64", "kubernetes:api_server=https://[fd00::1]:443", "kube-proxy-kubeconfig", "dataset", "'server': 'https://[fd00::1]:443'"},
		{"cgroup driver", "amd64", "kubernetes:cgroup_driver=cgroupfs", "kubelet-config", "dataset", "'cgroupDriver': 'cgroupfs'"},
		{"standalone kubelet", "amd64", "", "kubelet-config", "dataset", "'enableServer': False"},
		{"credentials", "amd64", "kubelet:credentials:token=abc", "kubelet-flags", "contents", "--kubeconfig=/etc/kubernetes/kubelet.kubeconfig"},
		{"quoted variable", "amd64", "etcd:config:name=a $b", "etcd-config", "contents", "ETCD_NAME='a $b'"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			compiled, err := compileBundles(t, c.arch, c.set)
			if err != nil {
				t.Fatal(err)
			}
			chunk := compiled.Chunks[slices.IndexFunc(compiled.Chunks, func(chunk *sls.Chunk) bool { return chunk.ID == c.id })]
			if got := chunk.Args.Get(c.arg); !strings.Contains(value.Str(got), c.want) {
				t.Errorf("%s of %s is %s, which lacks %s", c.arg, c.id, value.Str(got), c.want)
			}
		})
	}
}

// With the old checksum the old binary would pass for the new version.
func TestAVersionNeedsItsOwnChecksum(t *testing.T) {
	_, err := compileBundles(t, "amd64", "kubernetes:version=1.99.0")
	if want := "no checksum at kubernetes:sha256:1.99.0:amd64:kubelet"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func compileBundles(t *testing.T, arch, set string) (offline.Compiled, error) {
	t.Helper()
	compiler := shipped(t)
	if set != "" {
		compiler.Set = []string{set}
	}
	profile := offline.Profile{Grains: value.NewDict("osarch", arch)}
	return compiler.Compile(t.Context(), profile, []string{"etcd", "kubelet", "kube-proxy"})
}
