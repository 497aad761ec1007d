package network_test

import (
	"net"
	"testing"

	"kmaster/test/must"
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

func TestRoutes(t *testing.T) {
	const any6, row = "00000000000000000000000000000000", " 00000100 00000001 00000000 "
	n := statetest.Staged(t, "")
	n.Seed(map[string]string{
		"proc/net/route": "0444 Iface Destination Gateway Flags RefCnt Use Metric Mask MTU\n" +
			"eth0 00000000 0A00000A 0003 0 0 0 00000000 0\n* 0B00000B 00000000 0201 0 0 0 FFFFFFFF 0\neth1 0C00000C 0A00000A 0007 0 0 0 FFFFFFFF 0\n",
		"proc/net/ipv6_route": "0444 " + any6 + " 00 " + any6 + " 00 fe800000000000000000000000000001" + row + "00000003 eth0\n" +
			any6 + " 00 " + any6 + " 00 " + any6 + row + "00200200 lo\n",
	})
	n.Answers(map[string]string{
		"network.default_route() | map(attribute='gateway') | list": "['10.0.0.10', 'fe80::1']",
		"network.default_route('inet6')[0].destination":             "::/0",
		"network.routes('inet')[1:]": "[{'addr_family': 'inet', 'destination': '12.0.0.12', 'gateway': '10.0.0.10', " +
			"'netmask': '255.255.255.255', 'flags': 'UG', 'interface': 'eth1'}]",
		"network.routes('ipv4')": "error: neither inet nor inet6",
		"network.subnets('lo')":  "[]",
	})
}

func TestConnect(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	n, call := statetest.New(t, ""), "network.connect('127.0.0.1', "+port
	n.Answers(map[string]string{
		call + ")":                            "{'result': True, 'comment': 'Successfully connected to 127.0.0.1 (127.0.0.1) on tcp port " + port + "'}",
		call + ", proto='udp')":               "error: proto",
		call + ", family='inet')":             "error: neither ipv4 nor ipv6",
		"network.connect('127.0.0.1', 70000)": "error: is not a port",
	})
	must.Succeed(t, listener.Close())
	n.Answers(map[string]string{call + ").result": "False"})
}
