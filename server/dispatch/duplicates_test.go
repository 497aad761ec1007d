package dispatch

import (
	"math/rand/v2"
	"testing"
	"time"
)

// Machines move between masters at random, and often leave a stream behind that nobody sees die.
func TestOnlyMachinesThatAreConnectedAtOnceAreDuplicates(t *testing.T) {
	for seed := range uint64(200) {
		random, c := rand.New(rand.NewPCG(seed, 0)), newThreeMasters()
		machines := make([]*Session, 1+seed%2)
		connect := func(i int) { machines[i] = c.masters[random.IntN(3)].Attach("n", "somewhere", 1) }
		answer := func(i int) {
			select {
			case <-machines[i].Dropped:
				machines[i].Detach()
				connect(i)
			case <-machines[i].Wake:
				if probe := machines[i].Probe(); probe != nil && !machines[i].TakePong(probe.Job) {
					t.Fatalf("seed %d: a probe's pong was not taken", seed)
				}
			default:
			}
		}
		for i := range machines {
			connect(i)
		}
		for range 60 {
			switch i := random.IntN(len(machines)); random.IntN(8) {
			case 0:
				machines[i].Detach()
				connect(i)
			case 1:
				connect(i)
			case 2:
				c.elect(random.IntN(3))
			case 3, 4:
				answer(i)
			default:
				c.exchange(random.IntN(3), random.IntN(5) == 0)
			}
			for _, master := range c.masters {
				if len(machines) == 1 && master.Duplicates("n") != nil {
					t.Fatalf("seed %d: one machine was taken for two", seed)
				}
			}
		}
		for range 3 {
			c.run(time.Second, 0, 1, 2)
			for i := range machines {
				answer(i)
			}
		}
		c.run(time.Second, 0, 1, 2)
		for _, master := range c.masters {
			if found := master.Duplicates("n") != nil; found != (len(machines) == 2) {
				t.Fatalf("seed %d: with %d machines, master %s has the duplicates %v", seed, len(machines), master.self, master.Duplicates("n"))
			}
		}
	}
}
