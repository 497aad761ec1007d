package network_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFunctionsDescribeTheLoopbackInterface(t *testing.T) {
	statetest.New(t, "").Answers(map[string]string{
		"network.interface_ip('lo')": "127.0.0.1", "network.hw_addr('lo')": "00:00:00:00:00:00",
		"network.in_subnet('127.0.0.0/8')": "False", "network.in_subnet('x')": "error: is not a network",
		"network.ip_addrs('lo')": "[]", "network.ip_addrs('lo', True, '127.0.0.0/24')": "['127.0.0.1']",
		"network.interfaces().lo.inet[0]": "{'address': '127.0.0.1', 'netmask': '255.0.0.0', 'broadcast': None, 'label': 'lo'}",
		"network.interface_ip('none0')":   "error: there is no interface none0",
	})
}
