package dispatch

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
)

// threeMasters is three masters' presence on one wall clock.
type threeMasters struct {
	wall    time.Time
	masters [3]*Dispatcher
	leader  int
}

func newThreeMasters() *threeMasters {
	c := &threeMasters{wall: at(0)}
	for i := range c.masters {
		c.restart(i)
	}
	c.elect(0)
	return c
}

func (c *threeMasters) restart(i int) {
	d := &Dispatcher{presence: newPresence(fmt.Sprint(i), func() time.Time { return c.wall })}
	d.grace, d.returnBy = 8*time.Second, c.wall.Add(8*time.Second)
	c.masters[i] = d
}

func (c *threeMasters) elect(i int) {
	c.masters[c.leader].followers, c.leader = nil, i
	c.masters[i].beginLeading([]string{"0", "1", "2"})
}

// exchange returns how many views travelled.
func (c *threeMasters) exchange(i int, loseReply bool) int {
	if i == c.leader {
		return 0
	}
	follower := c.masters[i]
	request := follower.ask()
	response, err := c.masters[c.leader].answer(follower.self, request)
	if err != nil || loseReply {
		follower.leader = nil
		return 0
	}
	follower.accept(request, response)
	return len(request.Presences) + len(response.Presences)
}

// run lets time pass, in which the given masters call the leader.
func (c *threeMasters) run(d time.Duration, live ...int) (travelled int) {
	for end := c.wall.Add(d); c.wall.Before(end); {
		c.wall = c.wall.Add(250 * time.Millisecond)
		for _, i := range live {
			c.masters[i].clock.now()
			travelled += c.exchange(i, false)
		}
		c.masters[c.leader].checkFollowers()
	}
	return travelled
}

func TestMastersAgreeOnWhoIsOnlineAfterAnyFaults(t *testing.T) {
	for seed := range uint64(200) {
		random, c := rand.New(rand.NewPCG(seed, 6)), newThreeMasters()
		sessions := [3]map[string]*Session{{}, {}, {}}
		for range 80 {
			i, node := random.IntN(3), fmt.Sprint("n", random.IntN(6))
			switch random.IntN(8) {
			case 0, 1:
				sessions[i][node] = c.masters[i].Attach(node, "", grainsProtocol)
			case 2, 3:
				if s := sessions[i][node]; s != nil {
					s.Detach()
					delete(sessions[i], node)
				}
			case 4:
				c.exchange(i, random.IntN(2) == 0)
			case 5:
				c.run(time.Duration(random.IntN(3000))*time.Millisecond, i)
			case 6:
				c.elect(i)
			case 7:
				c.restart(i)
				clear(sessions[i])
				if i == c.leader {
					c.elect(random.IntN(3))
				}
			}
		}
		c.run(10*time.Second, 0, 1, 2)
		for n := range 6 {
			node := fmt.Sprint("n", n)
			want := sessions[0][node] != nil || sessions[1][node] != nil || sessions[2][node] != nil
			for i, master := range c.masters {
				if master.Online(node) != want {
					t.Fatalf("seed %d: master %d should say online=%v of %s", seed, i, want, node)
				}
			}
		}
	}
}

func TestOnlyChangesTravelBetweenMasters(t *testing.T) {
	c := newThreeMasters()
	for n := range 3000 {
		c.masters[n%3].Attach(fmt.Sprint("n", n), "", grainsProtocol)
	}
	c.run(time.Second, 0, 1, 2)
	idle := c.run(10*time.Second, 0, 1, 2)
	c.masters[1].Attach("new", "", grainsProtocol)
	if one := c.run(time.Second, 0, 1, 2); idle != 0 || one != 2 || !c.masters[2].Online("new") {
		t.Errorf("%d views travelled while nothing changed, and %d for one node", idle, one)
	}
}

func TestTheNodesOfADeadMasterHaveTimeToFindAnother(t *testing.T) {
	c := newThreeMasters()
	c.masters[2].Attach("gone", "", grainsProtocol)
	c.masters[2].Attach("moves", "", grainsProtocol)
	c.run(time.Second, 0, 1, 2)
	c.run(5*time.Second, 0, 1)
	if follower := c.masters[1]; !follower.Online("gone") || follower.Attached("gone") {
		t.Error("a node should count as online, but not attached, while it looks for a master")
	}
	c.masters[1].Attach("moves", "", grainsProtocol).Detach()
	if c.masters[1].Online("moves") {
		t.Error("a node that found a master and then stopped still counts as looking for one")
	}
	c.run(6*time.Second, 0, 1)
	if c.masters[0].Online("gone") || c.masters[1].Online("gone") {
		t.Error("a node that never came back is still online")
	}
}

func TestElectionsAndRestartsDoNotPutDeadlinesOffForEver(t *testing.T) {
	c := newThreeMasters()
	c.run(10*time.Second, 0, 1, 2)
	c.masters[0].Attach("runs", "", grainsProtocol)
	c.run(time.Second, 0, 1, 2)
	began, job := c.wall, jobAt(c.wall, 15*time.Second)
	ended := map[string]time.Duration{}
	for range 30 { // every 3 seconds the leader dies, and comes back with nothing in memory
		c.restart(c.leader)
		c.elect((c.leader + 1) % 3)
		c.run(3*time.Second, 0, 1, 2)
		for node, status := range map[string]string{"runs": "running", "never seen": "pending"} {
			leader, task := c.masters[c.leader], &storepb.Task{Node: node, Status: status, Started: timestamppb.New(began)}
			if ended[node] == 0 && leader.checkDeadline(leader.clock.now(), lostAfter, job, task) != nil {
				ended[node] = c.wall.Sub(began)
			}
		}
	}
	if ended["runs"] != 39*time.Second || ended["never seen"] != 18*time.Second {
		t.Errorf("the tasks ended after %v", ended)
	}
}
