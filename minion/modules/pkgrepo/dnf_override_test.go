package pkgrepo_test

import "testing"

func TestDNF5sOverridesAreHeeded(t *testing.T) {
	const managers, ours, vendors = "etc/dnf/repos.override.d/99-config_manager.repo", "etc/dnf/repos.override.d/zz-kmaster.repo", "usr/share/dnf5/repos.override.d/"
	seed := map[string]string{
		repo:                               "0644 [b]\nbaseurl=u\n",
		managers:                           "0644 [b]\nenabled=0\n[c]\nenabled=0\n[*]\ngpgcheck=0\ncost=5\n",
		vendors + "10-os.repo":             "0644 [b]\nmetalink=m\n",
		vendors + "99-config_manager.repo": "0644 [b]\nbaseurl=hidden\n",
	}
	const sls = "b: {pkgrepo.managed: [baseurl: u, gpgcheck: true, cost: 5]}"
	n := staged(t, "RedHat", sls, seed)
	n.Converges()
	for file, want := range map[string]string{
		managers:               "0644 [b]\nenabled=1\n[c]\nenabled=0\n[*]\ngpgcheck=0\ncost=5\n",
		ours:                   "0644 [b]\ngpgcheck=1\nmetalink=\n",
		vendors + "10-os.repo": seed[vendors+"10-os.repo"],
	} {
		if got := n.Files()[file]; got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
	seed[vendors+"zzz.repo"] = "0644 [?]\nenabled=0\n"
	staged(t, "RedHat", sls, seed).Refuses("zzz.repo overrides enabled")
}
