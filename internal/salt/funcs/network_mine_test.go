package funcs_test

import (
	"testing"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
)

func TestPrivateAddressesAreSalts(t *testing.T) {
	grains := value.NewDict("ip4_interfaces", value.NewDict("eth0", value.NewList("8.8.8.8", "10.0.0.1", "198.18.0.1")))
	for kind, want := range map[string]string{"private": "['10.0.0.1', '198.18.0.1']", "public": "['8.8.8.8']"} {
		bound, err := funcs.MineFunctions().Lookup("network.ip_addrs").Bind(nil, value.NewDict("type", kind))
		if err != nil {
			t.Fatal(err)
		}
		if got := value.Repr(bound.(funcs.FromGrains).FromGrains(grains)); got != want {
			t.Errorf("the %s addresses are %s; want %s", kind, got, want)
		}
	}
}
