package sysctl

import "testing"

func TestValuesCompareAsTheKernelPrintsThem(t *testing.T) {
	for _, c := range []struct {
		name       string
		live, want setting
		same       bool
	}{
		{"printk", "3 4 1 7", "3 4", true},
		{"printk", "3 4 1 7", "3 5", false},
		{"printk", "3 4 1 7", "", false},
		{"printk", "3", "3 4", false},
		{"core_pattern", "|/bin/x %p", "|/bin/x", false},
		{"shmmax", "18446744073709551615", "0xffffffffffffffff", true},
		{"shmmax", "1000", "1_000", false},
		{"ip_local_reserved_ports", "80-82,90", "90,82,80,81", true},
		{"ip_local_reserved_ports", "80-82", "80,82", false},
		{"ip_local_reserved_ports", "80,90", "80", false},
		{"flow_limit_cpu_bitmap", "00000000,0000000f", "F", true},
		{"flow_limit_cpu_bitmap", "00000001,0000000f", "f", false},
		{"tcp_allowed_congestion_control", "reno cubic", "cubic reno", true},
		{"stable_secret", "2001:0db8:0000:0000:0000:0000:0000:0001", "2001:db8::1", true},
	} {
		if same("/proc/sys/x/"+c.name, c.live, c.want) != c.same {
			t.Errorf("%+v", c)
		}
	}
}
