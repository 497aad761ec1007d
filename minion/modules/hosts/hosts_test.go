package hosts_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestHosts(t *testing.T) {
	statetest.Edits(t, statetest.Staged, "etc/hosts", map[string]statetest.Edit{
		"new": {SLS: "db: {host.present: [ip: [10.0.0.1, '::2'], comment: c]}\ndb2: {host.present: [ip: 10.0.0.1]}",
			After: "10.0.0.1\t\tdb db2\t\t# c\n::2\t\tdb\t\t# c\n"},
		"the rest stays": {SLS: "db: {host.present: [ip: [10.0.0.1, 10.0.0.3], clean: true]}",
			Before: "\ufeff10.0.0.1  a #x\r\n\r\n# 10.0.0.2 db\r\n10.0.0.2 db\r\n10.0.0.4 b DB",
			After:  "\ufeff10.0.0.1  a db #x\r\n\r\n# 10.0.0.2 db\r\n10.0.0.4 b\r\n10.0.0.3\t\tdb\r\n"},
		"another spelling": {SLS: "x: {host.present: [ip: '0::1']}", Before: "::1 a\n::1 X\n10.0.0.1 x\n"},
		"absent":           {SLS: "a: {host.absent: [ip: 10.0.0.1]}", Before: "10.0.0.1 a b\n10.0.0.2 a\n", After: "10.0.0.1 b\n10.0.0.2 a\n"},
		"only": {SLS: "10.0.0.1: {host.only: [hostnames: [c, d]]}\n10.0.0.2: {host.only: [hostnames: []]}",
			Before: "10.0.0.1 a # x\n10.0.0.2 e\n10.0.0.1 b\n", After: "10.0.0.1 c d # x\n"},
		"not an address": {SLS: "x: {host.present: [ip: 10.0.0]}", Refusal: "not an IP address"},
		"a line break":   {SLS: `x: {host.present: [ip: 10.0.0.1, comment: "a\nb"]}`, Refusal: "line break"},
	})
}
