package kmod

import (
	"slices"
	"testing"
)

func TestModulesAreUnloadedAfterTheirUsers(t *testing.T) {
	users := parseModules("nf_nat 1 2 xt_nat,nft_nat, Live 0x0\nxt_nat 1 0 - Live 0x0\nnft_nat 1 0 [permanent], Live 0x0\n")
	never := func(string) bool { return false }
	if order, err := unloadOrder([]string{"nf_nat", "nft_nat", "xt_nat"}, users, never); err != nil || !slices.Equal(order, []string{"xt_nat", "nft_nat", "nf_nat"}) {
		t.Errorf("got %q, %v", order, err)
	}
	if _, err := unloadOrder([]string{"nf_nat", "xt_nat"}, users, never); err == nil {
		t.Error("a module that is in use would be unloaded")
	}
	if _, err := unloadOrder([]string{"nf_nat"}, users, func(string) bool { return true }); err != nil {
		t.Error(err)
	}
}
