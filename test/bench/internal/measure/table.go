package measure

import (
	"fmt"
	"runtime"
	"strings"
)

// Hardware describes this machine in a line, leaving out what it does not tell.
func Hardware() string {
	parts := []string{fmt.Sprintf("%d cores", runtime.NumCPU())}
	if model, err := procField("/proc/cpuinfo", "model name"); err == nil {
		parts[0] += " of " + model
	}
	if memory, err := procBytes("/proc/meminfo", "MemTotal"); err == nil {
		parts = append(parts, fmt.Sprintf("%.0f GiB", float64(memory)/(1<<30)))
	}
	return strings.Join(append(parts, runtime.GOOS+"/"+runtime.GOARCH, runtime.Version()), ", ")
}

// Table returns a Markdown table whose first row is the heading.
func Table(rows ...[]string) string {
	var text strings.Builder
	for i, row := range rows {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}

// MiB writes a number of bytes for a table.
func MiB(bytes int64) string {
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// Verdict writes for a table whether a target was met.
func Verdict(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}
