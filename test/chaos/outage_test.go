//go:build chaos

package chaos

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kmaster/test/harness"
)

func TestResultsArriveAfterEveryMasterWasDownForTwoMinutes(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	c.Join("early")
	c.Join("late")
	c.States(`
work:
  cmd.run:
    - name: echo ran >>$DIR/{{ grains.id }}.log; until [ -e $DIR/{{ grains.id }}.open ]; do sleep 0.2; done; echo through
`)
	patient := c.Start("kmaster", "apply", "--wait", "5m", "-o", "json")
	c.Await("early.log")
	c.Await("late.log")
	for _, m := range c.Masters {
		m.Kill()
	}
	c.Write("early.open", "") // one node finishes during the outage, and one only after it
	time.Sleep(2 * time.Minute)
	for _, m := range c.Masters {
		m.Start()
	}
	patient.Await(`"early"`)
	c.Write("late.open", "")
	for id, node := range patient.Wait().Expect(0).Report("early=changed late=changed").Nodes {
		if log := c.Read(id + ".log"); log != "ran\n" || !strings.Contains(fmt.Sprint(node.States[0].Changes), "through") {
			t.Errorf("%s logged %q and reported %+v", id, log, node)
		}
	}
}
