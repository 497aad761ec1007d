package grains

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"kmaster/internal/salt/value"
)

func machineWith(files map[string]string) machine {
	root := fstest.MapFS{}
	for name, text := range files {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return machine{root}
}

func pick(grains *value.Dict, names string) string {
	var texts []string
	for _, name := range strings.Fields(names) {
		texts = append(texts, value.Repr(grains.Get(name)))
	}
	return strings.Join(texts, " ")
}

func TestDistributionsGetSaltsNames(t *testing.T) {
	for _, c := range []struct{ release, redhat, want string }{
		{
			"NAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm\nID=debian", "",
			"'Debian' 'Debian' '12' [12] 12 'bookworm' 'Debian-12' 'amd64'",
		},
		{
			"NAME=\"Ubuntu\"\r\nVERSION_ID=\"24.04\"\r\nVERSION_CODENAME=noble\r\nID=ubuntu\r\nID_LIKE=debian\r\n", "",
			"'Ubuntu' 'Debian' '24.04' [24, 4] 24 'noble' 'Ubuntu-24.04' 'amd64'",
		},
		{
			"NAME=\"Rocky Linux\"\nVERSION=\"9.3 (Blue Onyx)\"\nID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.3\"", "",
			"'Rocky' 'RedHat' '9.3' [9, 3] 9 'Blue Onyx' 'Rocky Linux-9' 'x86_64'",
		},
		{
			"NAME=\"CentOS Linux\"\nVERSION=\"7 (Core)\"\nID=\"centos\"\nVERSION_ID=\"7\"", "CentOS Linux release 7.3.1611 (Core)",
			"'CentOS' 'RedHat' '7.3.1611' [7, 3, 1611] 7 'Core' 'CentOS Linux-7' 'x86_64'",
		},
		{
			"NAME=\"Red Hat Enterprise Linux\"\nVERSION=\"9.4 (Plow)\"\nID=\"rhel\"\nVERSION_ID=\"9.4\"", "",
			"'RedHat' 'RedHat' '9.4' [9, 4] 9 'Plow' 'Red Hat Enterprise Linux-9' 'x86_64'",
		},
		{"", "", "'Linux' 'Linux' '' [''] None '' 'Linux-' 'x86_64'"},
	} {
		grains := value.NewDict()
		machineWith(map[string]string{"etc/os-release": c.release, "etc/redhat-release": c.redhat}).addDistribution(grains, "x86_64")
		if got := pick(grains, "os os_family osrelease osrelease_info osmajorrelease oscodename osfinger osarch"); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestAMachineIsDescribedFromItsFiles(t *testing.T) {
	grains := machineWith(map[string]string{
		"proc/sys/kernel/hostname":      "web1\n",
		"etc/hosts":                     "127.0.0.1 localhost\n# 10.0.0.1 web1.old web1\n192.0.2.10 web1.example.net web1\n",
		"etc/resolv.conf":               "nameserver 192.0.2.1\nsearch a b\n",
		"proc/meminfo":                  "MemTotal:        8140800 kB\nSwapTotal:  0 kB\n",
		"proc/cpuinfo":                  "processor\t: 0\nFeatures\t: fp asimd\nCPU part\t: 0xd0c\n\nprocessor\t: 1\n",
		"sys/devices/system/cpu/online": "0-3,8\n",
		"sys/class/dmi/id/sys_vendor":   "QEMU\n",
		"run/systemd/system/x":          "",
		"usr/lib64/systemd/libsystemd-shared-252.4-1.fc37.so": "",
	}).collect("", []link{
		{"lo", "00:00:00:00:00:00", []netip.Addr{netip.MustParseAddr("::1"), netip.MustParseAddr("127.0.0.1")}},
		{"eth0", "00:00:5e:00:53:01", []netip.Addr{netip.MustParseAddr("10.0.0.2")}},
	})
	for names, want := range map[string]string{
		"id host domain fqdn_ip4":    "'web1.example.net' 'web1' 'example.net' ['192.0.2.10']",
		"ipv4 ip_interfaces":         "['10.0.0.2', '127.0.0.1'] {'lo': ['127.0.0.1', '::1'], 'eth0': ['10.0.0.2']}",
		"num_cpus mem_total virtual": "5 7950 'kvm'",
		"cpu_model cpu_flags":        "'Unknown' ['fp', 'asimd']",
		"init systemd":               "'systemd' {'version': '252', 'features': ''}",
	} {
		if got := pick(grains, names); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestGrainsAreTheSameEachTime(t *testing.T) {
	first, second := Collect("web1"), Collect("web1")
	if !value.Equal(first, second) {
		t.Errorf("first %s\nsecond %s", value.Repr(first), value.Repr(second))
	}
	if got, want := pick(first, "server_id saltversioninfo"), "1826842219 [3007, 8]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFileOverridesGrains(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffos: Plan9\r\nroles: [a]\r\n":    "'Plan9' ['a'] 'Linux'",
		"{\"os\": \"Plan9\",\t\"roles\": 1e3}": "'Plan9' 1000.0 'Linux'",
		"- a\n":                                "want a mapping of grains",
		"a: [\n":                               "grains.yaml",
	} {
		file := filepath.Join(t.TempDir(), "grains.yaml")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		grains, err := Load("web1", file)
		got := pick(grains, "os roles kernel")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func BenchmarkCollect(b *testing.B) {
	for b.Loop() {
		Collect("web1")
	}
}
