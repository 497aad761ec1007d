package docker

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
)

func decode(t *testing.T, args string) (*settings, error) {
	t.Helper()
	parsed, err := codec.ParseJSON("test", []byte("{"+args+"}"))
	must.Succeed(t, err)
	given, _ := parsed.(*value.Dict)
	s := &settings{}
	_, err = arguments.Decode(s, given)
	return s, err
}

// inspected is a container that Salt has made.
const inspected = `{"Config": {"Hostname": "9eb2a82a88fc", "Env": ["KEY=old-secret", "PATH=/bin"], "Cmd": ["sh"], "Volumes": {"/data": {}}},
	"HostConfig": {"Binds": ["/srv:/data:rw"], "NetworkMode": "default", "RestartPolicy": {"Name": "no"}, "CapAdd": ["CAP_NET_ADMIN"], "ShmSize": 67108864,
	"Links": ["/db:/web/sql"], "LogConfig": {"Type": "json-file", "Config": {"max-size": "1m"}}, "Ulimits": [{"Name": "nofile", "Soft": 9, "Hard": 9}], "Dns": []}}`

func TestOnlyRealDifferencesCount(t *testing.T) {
	var c container
	must.Succeed(t, json.Unmarshal([]byte(inspected), &c))
	const same = `"binds": "/srv:/data", "cap_add": "net_admin", "links": {"db": "sql"}, "env": [{"KEY": "old-secret"}]`
	for args, want := range map[string]string{
		same: "",
		same + `, "shm_size": "64M", "log_config": {"Type": "json-file"}, "ulimits": "nofile=9", "restart": false, "command": "sh"`: "",
		same + `, "environment": "KEY=new-secret", "ulimits": ["nofile=9:10"]`:                                                      "environment ulimits",
		same + `, "entrypoint": "sh", "hostname": "web", "publish": "80:80"`:                                                        "command entrypoint hostname port_bindings",
		"": "binds cap_add environment links",
	} {
		s, err := decode(t, args)
		must.Succeed(t, err)
		found := differences(&settings{c.Config, c.HostConfig}, s.withImage(config{Env: environment{"PATH=/bin"}, Cmd: commandLine{"sh"}}))
		if got := strings.Join(slices.Sorted(maps.Keys(found)), " "); got != want || strings.Contains(jsonOf(found), "secret") {
			t.Errorf("%s: got %v, want %s", args, found, want)
		}
	}
}

func TestASettingThatIsNoLongerGivenDiffers(t *testing.T) {
	made := &settings{config: config{Hostname: "web"}}
	made.Labels = mapping{givenLabel: jsonOf(made.given())}
	if found := differences(made, &settings{}); len(found) != 1 || found["hostname"] == nil {
		t.Errorf("got %v", found)
	}
}

func TestPortsAreRead(t *testing.T) {
	s, err := decode(t, `"port_bindings": [53, "80-81:8080-8081/udp", "[::1]:1:2", "127.0.0.1::3"]`)
	must.Succeed(t, err)
	want := portBindings{"53/tcp": {{}}, "8080/udp": {{"", "80"}}, "8081/udp": {{"", "81"}}, "2/tcp": {{"::1", "1"}}, "3/tcp": {{"127.0.0.1", ""}}}
	if jsonOf(s.PortBindings) != jsonOf(want) {
		t.Errorf("got %v", s.PortBindings)
	}
}

func TestBadSettingsAreRefusedWithoutQuotingASecret(t *testing.T) {
	for _, args := range []string{
		`"env": ["secret"]`, `"env": {"A": ["secret"]}`, `"publish": "1-2:3"`, `"publish": "host:1:2"`, `"ports": 70000`, `"binds": "/a"`,
		`"memory": "much"`, `"restart": "often"`, `"ulimits": "nofile"`, `"healthcheck": {"every": 1}`, `"command": "a 'secret"`,
	} {
		if _, err := decode(t, args); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
