package status

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// procFunc is the functions that return one file of /proc, as data.
type procFunc struct {
	file  string
	parse func(text string) value.Value
}

func (f *procFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	text, err := env.Host.View().ReadFile(f.file)
	return f.parse(text), err
}

// rows yields the first word of each line that has more than one, without its colon, and the others.
func rows(text string) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); len(words) > 1 && !yield(strings.TrimSuffix(words[0], ":"), words[1:]) {
				return
			}
		}
	}
}

func number(word string) value.Value {
	if n, err := strconv.Atoi(word); err == nil {
		return n
	}
	if x, err := strconv.ParseFloat(word, 64); err == nil {
		return x
	}
	return word
}

// labelled gives each number the name at its position, as far as there are both.
func labelled(names string, words []string) *value.Dict {
	numbers := value.NewDict()
	for i, name := range strings.Fields(names) {
		if i < len(words) {
			numbers.Set(name, number(words[i]))
		}
	}
	return numbers
}

func trimmed(text string) value.Value { return strings.TrimSpace(text) }

func parseLoad(text string) value.Value { return labelled("1-min 5-min 15-min", strings.Fields(text)) }

func parseMemory(text string) value.Value {
	figures := value.NewDict()
	for name, words := range rows(text) {
		figure := value.NewDict("value", words[0])
		if len(words) > 1 {
			figure.Set("unit", words[1])
		}
		figures.Set(name, figure)
	}
	return figures
}

func parseProcessor(text string) value.Value {
	facts := value.NewDict()
	for line := range strings.Lines(text) {
		name, fact, found := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); name == "flags" {
			facts.Set(name, value.Strings(strings.Fields(fact)))
		} else if found {
			facts.Set(name, strings.TrimSpace(fact))
		}
	}
	return facts
}

func parseProcessorTimes(text string) value.Value {
	counters := value.NewDict()
	for name, words := range rows(text) {
		switch name {
		case "cpu":
			counters.Set(name, labelled("user nice system idle iowait irq softirq steal", words))
		case "intr":
			counters.Set(name, totalAndParts("irqs", words))
		case "softirq":
			counters.Set(name, totalAndParts("softirqs", words))
		default:
			counters.Set(name, number(words[0]))
		}
	}
	return counters
}

func totalAndParts(name string, words []string) *value.Dict {
	parts := value.NewList()
	for _, word := range words[1:] {
		parts.Items = append(parts.Items, number(word))
	}
	return value.NewDict("total", number(words[0]), name, parts)
}

func parseCounters(text string) value.Value {
	counters := value.NewDict()
	for name, words := range rows(text) {
		counters.Set(name, number(words[0]))
	}
	return counters
}

func parseDisks(text string) value.Value {
	const columns = `major minor device reads_issued reads_merged sectors_read ms_spent_reading writes_completed writes_merged
		sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io`
	disks := value.NewDict()
	for line := range strings.Lines(text) {
		if disk := labelled(columns, strings.Fields(line)); disk.Has("device") {
			disks.Set(disk.Get("device"), disk)
		}
	}
	return disks
}

func parseInterfaces(text string) value.Value {
	const columns = `rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast
		tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed`
	interfaces := value.NewDict()
	for line := range strings.Lines(text) {
		if name, figures, found := strings.Cut(strings.TrimSpace(line), ":"); found {
			counters := labelled(columns, strings.Fields(figures))
			counters.Set("iface", name)
			interfaces.Set(name, counters)
		}
	}
	return interfaces
}
