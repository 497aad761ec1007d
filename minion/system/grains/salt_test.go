package grains

import (
	"strings"
	"testing"
)

func TestGrainsHaveSaltsValues(t *testing.T) {
	type files = map[string]string
	const dmi = "sys/class/dmi/id/"
	zeros := strings.Repeat("0", 32)
	for _, c := range []struct {
		files       files
		names, want string
	}{
		{files{}, "virtual ip_gw ip4_gw ip6_gw disks ssds efi kernelparams", "'physical' False False False [] [] False []"},
		{files{dmi + "sys_vendor": "Amazon EC2"}, "virtual virtual_subtype", "'Nitro' 'Amazon EC2'"},
		{files{dmi + "sys_vendor": "Microsoft Corporation", dmi + "product_name": "Virtual Machine"}, "virtual", "'VirtualPC'"},
		{files{dmi + "sys_vendor": "Hetzner", "proc/cpuinfo": "flags : fpu hypervisor"}, "virtual", "'kvm'"},
		{files{"sys/block/sda/queue/rotational": "1\n", "sys/block/nvme0n1/queue/rotational": "0\n"}, "disks ssds", "['sda'] ['nvme0n1']"},
		{files{"sys/firmware/efi/efivars/SecureBoot-8be4": "\x06\x00\x00\x00\x01"}, "efi efi-secure-boot", "True True"},
		{files{"proc/cmdline": `ro root=UUID=1 a="b c"`}, "kernelparams", "[['ro', None], ['root', None], ['a', 'b c']]"},
		{files{"etc/os-release": "NAME=\"openSUSE Leap\"\nID=opensuse-leap\nVERSION_ID=15.6"}, "os osfullname osfinger", "'SUSE' 'Leap' 'Leap-15'"},
		{files{
			"proc/net/route": "Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT\n" +
				"eth1 00000000 090200C0 0003 0 0 200 00000000 0 0 0\neth0 00000000 010200C0 0003 0 0 100 00000000 0 0 0\n" +
				"eth0 000200C0 00000000 0001 0 0 0 00FFFFFF 0 0 0\n",
			"proc/net/ipv6_route": zeros + " 00 " + zeros + " 00 " + zeros + " ffffffff 00000001 00000000 00200200 lo\n",
		}, "ip_gw ip4_gw ip6_gw", "True '192.0.2.1' False"},
		{files{
			"proc/net/route":      "wg0 00000000 00000000 0001 0 0 0 00000000 0 0 0\n",
			"proc/net/ipv6_route": zeros + " 00 " + zeros + " 00 fe800000000000000000000000000001 00000400 00000001 00000000 00000003 eth0\n",
		}, "ip4_gw ip6_gw", "True 'fe80::1'"},
	} {
		if got := pick(machineWith(c.files).collect("a", nil), c.names); got != c.want {
			t.Errorf("%s: got %s, want %s", c.names, got, c.want)
		}
	}
	t.Setenv("PATH", "/a:/b")
	if got := pick(Collect("a"), "systempath"); got != "['/a', '/b']" {
		t.Errorf("systempath is %s", got)
	}
}
