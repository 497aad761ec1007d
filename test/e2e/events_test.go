package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"kmaster/internal/api/event"
	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestEventsAsEachUserSeesThem(t *testing.T) {
	c, _ := fleet(t, `app/deployed: {event.send: [data: {note: "red\e[31m\x9b"}]}`, "web1", "db1")
	c.Kmaster("apply", "--dry-run").Expect(0)
	c.Kmaster("events", "--type", "app/*").Expect(0, "No events")
	c.Kmaster("apply").Expect(0)
	for _, format := range []string{"text", "json"} {
		shown := c.Kmaster("events", "-o", format).Expect(0, "node/joined", "job/ended", "app/deployed", "red")
		must.Equal(t, "control characters in "+format, strings.ContainsAny(shown.Stdout, "\x1b\u009b"), false)
	}
	c.Kmaster("users", "add", "eye", "--role", "viewer").Expect(0)
	must.Equal(t, "a viewer reads the data", strings.Contains(as(c, "eye", "events", "-o", "json").Expect(0, "db1", "data_withheld").Stdout, "red"), false)
	c.Kmaster("users", "add", "web", "--role", "operator", "--target", "web*").Expect(0)
	limited := as(c, "web", "events").Expect(0, "app/deployed").Stdout
	must.Equal(t, "a limited operator sees others' nodes or jobs", strings.Contains(limited, "db1") || strings.Contains(limited, "job/"), false)

	c.Kmaster("events", "--since", "24h").Expect(1, "not a cursor")
	c.Kmaster("events", "--since", "999").Expect(1, "no event has the cursor 999")
	c.Kmaster("events", "--type", "node/drift").Expect(1, "node/drifted")
}

func TestFollowingEventsAcrossAFailover(t *testing.T) {
	c := harness.NewClusterOf(t, 3)
	c.Join("n1")
	c.States("app/tick: event.send")
	var followers []*harness.Process
	for _, m := range c.Masters {
		followers = append(followers, c.Start("kmaster", "events", "--follow", "-o", "json", "--master", m.Address, "--wait", must.Patience.String()))
	}
	apply := func() (job string) {
		return c.Kmaster("apply", "--master", c.Addresses(), "--wait", must.Patience.String(), "-o", "json").Expect(0).Report("succeeded").ID
	}
	first := apply()
	for _, follower := range followers {
		follower.Await(first)
	}
	c.Leader().Kill()
	apply()

	all := c.Kmaster("events", "--master", c.Addresses(), "-o", "json").Expect(0).Stdout
	lines := strings.SplitAfter(all, "\n")
	must.Equal(t, "the tree's events", strings.Count(all, "app/tick"), 2)
	for _, follower := range followers {
		follower.Await(lines[len(lines)-2])
		follower.Signal(os.Interrupt)
		must.Equal(t, "what was followed", follower.Wait().Expect(0).Stdout, all)
	}
	var third event.Document
	must.Succeed(t, json.Unmarshal([]byte(lines[2]), &third))
	must.Equal(t, "what follows a cursor", c.Kmaster("events", "--master", c.Addresses(), "-o", "json", "--since", third.Cursor).Stdout, strings.Join(lines[3:], ""))
}
