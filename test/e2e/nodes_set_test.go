package e2e

import (
	"testing"

	"kmaster/test/harness"
)

func TestNodesSetTakesATarget(t *testing.T) {
	c := harness.NewCluster(t)
	c.Join("web1", "--id", "web1", "--role", "old")
	c.Join("web2", "--role", "old,edge")
	c.Join("db1", "--role", "db")
	set := func(args ...string) harness.Result { return c.Kmaster(append([]string{"nodes", "set"}, args...)...) }

	for want, args := range map[string][]string{
		`by the grain "kernel"`:   {"-t", "G@kernel:Linux"},
		`by the grain "x"`:        {"-t", "role:old and not G@x:y"},
		"by its pillar":           {"-t", "not I@x:y"},
		"nodes approve web2":      {"-t", "web*"},
		"no node matches":         {"-t", "role:none"},
		"either a node's ID":      {"-t", "*", "web1"},
		"belongs to one node":     {"-t", "*", "--address", "10.0.0.1"},
		"both added and removed":  {"-t", "*", "--remove-role", "web"},
		`the role "a b" is inval`: {"-t", "*", "--add-role", "a b", "--dry-run"},
	} {
		set(append(args, "--add-role", "web")...).Expect(1, want)
	}
	change := []string{"-t", "role:old", "--add-role", "web", "--remove-role", "old"}
	set(append(change, "--dry-run")...).Expect(0, "web2  roles: old,edge -> edge,web", "Would change 2 of 2 nodes.")

	asked := c.StartOnTerminal("kmaster", append([]string{"nodes", "set"}, change...)...)
	asked.Await("Continue?")
	asked.Type("n\n")
	asked.Wait().Expect(1)
	c.Kmaster("nodes", "-t", "role:web").Expect(0, "No node matches")

	set(change...).Expect(0, "Changed 2 of 2 nodes.")
	set("-t", "*", "--add-role", "web").Expect(0, "db1  roles: db -> db,web", "Changed 1 of 3 nodes.")
	set("-t", "G@kernel:Linux", "--provider", "aws", "--trust-grains", "-o", "json").Expect(0, `"changed": true`)
	set("web2", "--remove-role", "web").Expect(0, "edge\n", "aws")
	c.Kmaster("nodes", "show", "web1").Expect(0, " web\n", "aws")
}

func TestEnrolRefusesBeforeItVisitsAHost(t *testing.T) {
	c := harness.NewCluster(t)
	c.Write("hosts.csv", "host,roles\nweb1.invalid,web\nweb2.invalid,web,db\n")
	for want, args := range map[string][]string{
		"give hosts":           nil,
		"hosts.csv:3:":         {"--file", "hosts.csv"},
		"give it with --file":  {"hosts.csv"},
		`"-v" is not a host`:   {"--", "-v"},
		"--id is for one host": {"a.invalid", "b.invalid", "--id", "a"},
	} {
		c.Run("kmaster", append([]string{"enrol"}, args...)...).Expect(1, want)
	}
}
