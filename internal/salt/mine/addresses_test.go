package mine_test

import (
	"testing"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
)

func TestPrivateAddressesAreSalts(t *testing.T) {
	interfaces := value.NewDict("eth0", value.NewList("8.8.8.8", "10.0.0.1", "198.18.0.1"))
	for kind, want := range map[string]string{"private": "['10.0.0.1', '198.18.0.1']", "public": "['8.8.8.8']"} {
		filter, err := mine.ParseAddressFilter(jinja.Args{Keywords: value.NewDict("type", kind)})
		if got := value.Repr(filter.Select(interfaces)); err != nil || got != want {
			t.Errorf("the %s addresses are %s, %v; want %s", kind, got, err, want)
		}
	}
}
