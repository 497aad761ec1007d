package ipaddress_test

import (
	"net/netip"
	"testing"

	"kmaster/internal/salt/python/ipaddress"
	"kmaster/test/must"
)

func TestALengthIsANumberOrAMask(t *testing.T) {
	for text, want := range map[string][2]string{
		"10.1.2.3":             {"10.1.2.3/32", "10.1.2.3/32"},
		"10.1.2.3/8":           {"10.1.2.3/8", "10.0.0.0/8"},
		"10.1.2.3/255.255.0.0": {"10.1.2.3/16", "10.1.0.0/16"},
		"2001:db8::1/32":       {"2001:db8::1/32", "2001:db8::/32"},
	} {
		address, ok := ipaddress.Parse(text)
		must.Equal(t, text+" parses", ok, true)
		must.Equal(t, text, [2]string{address.WithLength(), address.Network().String()}, want)
	}
	for _, text := range []string{"", "10.1.2", "10.1.2.3/", "10.1.2.3/33", "10.1.2.3/255.0.255.0", "::1/255.0.0.0"} {
		_, ok := ipaddress.Parse(text)
		must.Equal(t, text+" parses", ok, false)
	}
}

func TestClasses(t *testing.T) {
	type classes struct{ private, reserved, siteLocal bool }
	for text, want := range map[string]classes{
		"8.8.8.8": {}, "2606:4700::1": {}, "127.0.0.1": {private: true}, "192.0.2.1": {private: true}, "fe80::1%eth0": {private: true},
		"240.0.0.1": {private: true, reserved: true}, "4000::1": {reserved: true}, "fec0::1": {siteLocal: true},
	} {
		addr := netip.MustParseAddr(text)
		must.Equal(t, text, classes{ipaddress.IsPrivate(addr), ipaddress.IsReserved(addr), ipaddress.IsSiteLocal(addr)}, want)
	}
}
