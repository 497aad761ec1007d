package kmod_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestAStagedNodeGetsOnlyTheListForBoot(t *testing.T) {
	node := statetest.Staged(t, "x: {kmod.present: [mods: [overlay, br-netfilter], persist: true]}\nbr_netfilter: {kmod.present: [persist: true]}")
	node.Converges()
	node.ExpectFiles(map[string]string{
		"etc": "0755/", "etc/modules-load.d": "0755/", "etc/modules-load.d/salt_managed.conf": "0644 overlay\nbr-netfilter\n",
	})
	node.Put("main.sls", "--remove: kmod.present")
	node.Refuses("not the name of a kernel module")
}

func TestAnEmptyListLoadsNothing(t *testing.T) {
	statetest.Staged(t, "x: {kmod.present: [mods: [], persist: true]}").Apply("ok x")
}

func TestTheListKeepsItsLineEnds(t *testing.T) {
	statetest.Edits(t, statetest.Staged, "etc/modules-load.d/salt_managed.conf", map[string]statetest.Edit{
		"CRLF": {SLS: "x: {kmod.present: [mods: [a, b], persist: true]}", Before: "\ufeffa\r\n", After: "\ufeffa\r\nb\r\n"},
	})
}

func TestAbsentTakesOnlyItsOwnLines(t *testing.T) {
	statetest.Edits(t, statetest.Staged, "etc/modules-load.d/salt_managed.conf", map[string]statetest.Edit{
		"comment": {SLS: "a_b: {kmod.absent: [persist: true]}", Before: "a-b\na_b_c\n", After: "#a-b\na_b_c\n"},
		"delete":  {SLS: "x: {kmod.absent: [mods: [a, c], persist: true, comment: false]}", Before: "a\r\nb\r\n", After: "b\r\n"},
	})
	statetest.Staged(t, "a: {kmod.absent: [persist: true]}").Apply("ok a")
}
