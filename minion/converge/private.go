package converge

import (
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/minion/host"
)

// markPrivate keeps a compiler's errors for root if a template has read a private file, whose text they may quote.
func markPrivate(machine *host.Host, err error) error {
	if !slices.ContainsFunc(machine.TakeOpened(), func(name string) bool { return !machine.View().WorldReadable(name) }) {
		return err
	}
	problems := slices.Clone(diag.From(err))
	for i := range problems {
		problems[i].PrivateFrom = 1
	}
	return problems
}
