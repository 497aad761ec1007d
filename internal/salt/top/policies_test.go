package top

import (
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"kmaster/internal/salt/tree"
	"kmaster/test/treetest"
)

func settingsOf(t *testing.T, text string) (Settings, error) {
	t.Helper()
	files := treetest.FromFS(fstest.MapFS{"top.sls.yaml": {Data: []byte(text)}, "cni/init.sls": {}}, "")
	file, err := files.File("top.sls.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return ReadSettings(&tree.Tree{States: files, TopYAML: &file}, nil)
}

const policy = `nodegroups: {racked: 'G@rack:1'}
certificates:
  web:
    ca: site
    target: 'role:web and not provider:gce or w*'
    common_name: 'web:{id}'
    organizations: sites
    usages: [Server]
    names: ['{addresses}', '{id}.example.com', WWW.example.com., '::0001']
    extra_names: true
    days: 30
shared_keys:
  cookies: {target: 'L@a,b'}
on_fleet_change: [cni]
`

func TestAPolicyIsRead(t *testing.T) {
	settings, err := settingsOf(t, strings.ReplaceAll(policy, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	got := settings.Certificates["web"]
	want := Policy{
		CA: "site", Target: got.Target, CommonName: "web:{id}", Organizations: []string{"sites"}, Server: true,
		Names: []string{"{addresses}", "{id}.example.com", "www.example.com", "::1"}, ExtraNames: true, Days: 30,
	}
	if !reflect.DeepEqual(got, want) || settings.SharedKeys["cookies"].Target.String() != "L@a,b" || settings.OnFleetChange[0].SLS != "cni" {
		t.Errorf("got %+v", settings)
	}
}

func TestAFaultyPolicyIsRefusedAtItsLine(t *testing.T) {
	for _, c := range []struct{ from, to, line, cause string }{
		{"    ca: site\n", "", "3", "web lacks ca"},
		{"ca: site", "ca: a/b", "4", "only letters"},
		{"w*'", "G@os:Debian'", "5", `its own grain "os"`},
		{"w*'", "S@10.0.0.0/8'", "5", `its own grain "ipv4"`},
		{"w*'", "N@racked'", "5", `its own grain "rack"`},
		{"w*'", "I@a:b'", "5", "the pillar"},
		{"web:{id}", "web:{ID}", "6", "no placeholder but {id}"},
		{"organizations", "organisations", "7", "organizations"},
		{"[Server]", "[signing]", "8", "client or server"},
		{"[Server]", "[]", "3", "lacks usages"},
		{"'{addresses}'", "'x{addresses}'", "9", "not a DNS name"},
		{"'{addresses}'", "{addresses}", "9", "in quotes"},
		{"true", "sure", "10", "true or false"},
		{"30", "0", "11", "from 1 to 3650"},
		{"L@a,b", "P@host:.*", "13", `its own grain "host"`},
		{"{target: 'L@a,b'}", "", "13", "cookies lacks target"},
		{"[cni]", "[cnj]", "14", "cnj"},
	} {
		_, err := settingsOf(t, strings.Replace(policy, c.from, c.to, 1))
		if err == nil || !strings.Contains(err.Error(), "top.sls.yaml:"+c.line+":") || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("with %q: got %v, want %q at line %s", c.to, err, c.cause, c.line)
		}
	}
}
