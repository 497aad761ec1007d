package hotfix

import (
	"testing"

	"kmaster/minion/store/journal"
	"kmaster/test/must"
)

func TestOnlyARepeatThatCannotBeUndoneDropsALocalHotfix(t *testing.T) {
	local := func(name, job string, subjects ...string) journal.Hotfix {
		return journal.Hotfix{Revision: name, Job: job, Local: true, Settings: []journal.Setting{{Subjects: subjects}}}
	}
	kept := ""
	for _, h := range withoutRepeats([]journal.Hotfix{
		local("a", "", "x"), local("b", "", "x", "y"), local("c", "undoable", "x"), local("d", "", "x"), local("e", "undoable", "y"),
	}) {
		kept += h.Revision
	}
	must.Equal(t, "the hotfixes", kept, "bcde")
}
