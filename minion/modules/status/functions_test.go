package status_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestTime(t *testing.T) {
	statetest.New(t, "").Answers(map[string]string{
		"status.time('%%%y') | length": "3", "status.time('%Q')": "error: %Q is not supported",
	})
}

func TestFunctionsReadProc(t *testing.T) {
	n := statetest.Staged(t, "")
	n.Seed(map[string]string{
		"proc/version":   "0444 Linux version 6\n",
		"proc/loadavg":   "0444 0.50 1.00 12.25 2/300 999\n",
		"proc/meminfo":   "0444 MemTotal:   16 kB\nHugePages_Total:  0\n",
		"proc/cpuinfo":   "0444 processor\t: 0\n\nprocessor\t: 1\nflags\t: fpu sse\npower management:\n",
		"proc/stat":      "0444 cpu  1 2 3 4 5 6 7 8 9 10\nintr 3 1 2\nctxt 7\n",
		"proc/vmstat":    "0444 pgfault 12\n",
		"proc/diskstats": "0444  8 0 sda 1 2 3 4 5 6 7 8 9 10 11 12\n",
		"proc/net/dev":   "0444 Inter-| Receive\n  eth0:1000 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n",
		"proc/uptime":    "0444 90125.77 5.00\n",
	})
	n.Answers(map[string]string{
		"status.version()":                      "Linux version 6",
		"status.loadavg()":                      "{'1-min': 0.5, '5-min': 1.0, '15-min': 12.25}",
		"status.meminfo()":                      "{'MemTotal': {'value': '16', 'unit': 'kB'}, 'HugePages_Total': {'value': '0'}}",
		"status.cpuinfo()":                      "{'processor': '1', 'flags': ['fpu', 'sse'], 'power management': ''}",
		"status.cpustats().cpu.steal":           "8",
		"status.cpustats().intr":                "{'total': 3, 'irqs': [1, 2]}",
		"status.vmstats()":                      "{'pgfault': 12}",
		"status.diskstats().sda.io_in_progress": "9",
		"status.netdev().eth0.rx_bytes":         "1000",
		"status.netdev().eth0.tx_bytes":         "9",
		"status.uptime().days":                  "1",
		"status.uptime().time":                  "1:2",
		"status.diskusage()":                    "error: needs the live system",
	})
}

func TestFunctionsAskTheLiveSystem(t *testing.T) {
	n := statetest.New(t, "")
	n.Program("ps", `printf '%s\n' 'UID PID PPID CMD' 'www 10 1 nginx' 'www 11 10 nginx' "root $PPID 1 kminion call status.pid nginx"`)
	n.Answers(map[string]string{
		"status.pid('ngin.').split()": "['10', '11']", "status.pid('PID')": "", "status.nproc() > 0": "True",
		"status.diskusage('/')['/'].total > 0": "True", "status.diskusage('no-such-type')": "{}",
		"status.diskusage('/no/such')": "error: /no/such: no such file",
	})
}
