// Package status has the execution functions of Salt's status module.
package status

import (
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
)

// Functions lists the status execution functions.
func Functions() []funcs.Definition {
	define := func(name, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: "status." + name, Summary: summary, Effect: funcs.ReadsHost, New: create}
	}
	fromProc := func(name, summary, file string, parse func(string) value.Value) funcs.Definition {
		return define(name, summary, funcs.Defaults(procFunc{file: "/proc/" + file, parse: parse}))
	}
	return []funcs.Definition{
		fromProc("version", "Returns the kernel's version, and how it was built.", "version", trimmed),
		fromProc("loadavg", "Returns the load averages.", "loadavg", parseLoad),
		fromProc("meminfo", "Returns the kernel's figures on memory.", "meminfo", parseMemory),
		fromProc("cpuinfo", "Describes the last processor.", "cpuinfo", parseProcessor),
		fromProc("cpustats", "Returns the kernel's counters of processor time.", "stat", parseProcessorTimes),
		fromProc("vmstats", "Returns the kernel's counters of virtual memory.", "vmstat", parseCounters),
		fromProc("diskstats", "Returns the kernel's counters for each disk.", "diskstats", parseDisks),
		fromProc("netdev", "Returns the kernel's counters for each interface.", "net/dev", parseInterfaces),
		define("uptime", "Says how long the host has been up.", funcs.Defaults(uptimeFunc{})),
		define("nproc", "Returns how many processors the minion may use.", funcs.Defaults(nprocFunc{})),
		define("pid", "Returns the IDs of the processes whose line in ps matches a regular expression.", funcs.Defaults(pidFunc{})),
		define("diskusage", "Returns the total and the available bytes, for some paths or types of file system.", funcs.Defaults(diskUsageFunc{})),
		{Name: "status.time", Summary: "Returns the host's time.", Effect: funcs.ReadsHost, New: funcs.Defaults(timeFunc{Format: "%A, %d. %B %Y %I:%M%p"})},
	}
}
