package calls_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/test/statetest"
)

// render returns what a template gives on the node, or what the run says if it fails.
func render(n *statetest.Node, template string, dryRun bool) string {
	n.Put("main.sls", "{% set text %}"+template+"{% endset %}\nx: {test.show_notification: [text: {{ ('<' ~ text ~ '>') | tojson }}]}")
	return statetest.Describe(n.Run(n.T.Context(), dryRun))
}

func expect(t *testing.T, n *statetest.Node, cases map[string]string) {
	t.Helper()
	for expression, want := range cases {
		if failure, ok := strings.CutPrefix(want, "error: "); ok {
			want = failure
		} else {
			want = "<" + want + ">"
		}
		if got := render(n, "{{ salt."+expression+" }}", true); !strings.Contains(got, want) {
			t.Errorf("%s: want %s in\n%s", expression, want, got)
		}
	}
}

// TestTheFunctionsOfPublicTreesResolve lists every function that 28 of 29 surveyed trees call.
func TestTheFunctionsOfPublicTreesResolve(t *testing.T) {
	const names = `grains.filter_by pillar.get grains.get config.get cmd.run mine.get file.file_exists file.dirname pkg.version user.info
		cp.list_states defaults.merge file.directory_exists file.readdir cmd.has_exec cp.list_master_dirs dnsutil.serial network.calc_net
		network.ip_in_subnet cmd.shell network.ip_addrs http.query log.debug file.join dig.A dig.AAAA slsutil.merge status.time cmd.run_all
		cmd.which config.option file.contains_regex log.error log.warning pkg.version_cmp postgres.user_create slsutil.renderer user.list_users`
	got := render(statetest.New(t, ""), `{% for name in '`+names+`'.split() if name not in salt
		or salt[name.split('.')[0]][name.split('.')[1]] is not callable %}{{ name }} {% endfor %}`, true)
	if want := "<postgres.user_create >"; !strings.Contains(got, want) { // as in Salt without PostgreSQL
		t.Errorf("want only %s missing, got %s", want, got)
	}
}

func TestAnswersComeFromTheNode(t *testing.T) {
	t.Setenv("CALLS_TEST", "set")
	n := statetest.New(t, "")
	n.Job.Root = n.Dir
	n.Job.Grains.Update(value.NewDict("os_family", "Debian"))
	n.Seed(map[string]string{
		"etc/passwd":    "0644 zed:x:7:7::/z:/bin/sh\nann:x:1000:100:Ann A,12:/home/ann:/bin/bash\n",
		"etc/group":     "0644 users:x:100:\nadm:x:4:zed,ann\nother:x:5:anna\n",
		"etc/localtime": "-> ../usr/share/zoneinfo/Europe/Paris",
		"etc/abc":       "0644 abc",
		"var/lib/dpkg/status": "0644 Package: cron\nStatus: install ok installed\nVersion: 3.0\n\n" +
			"Package: crony\nStatus: deinstall ok config-files\nVersion: 1\n",
		"etc/systemd/system/on.service":                         "0644 [Install]\nWantedBy=multi-user.target",
		"etc/systemd/system/off.service":                        "0644 [Install]\nWantedBy=multi-user.target",
		"etc/systemd/system/multi-user.target.wants/on.service": "-> ../on.service",
	})
	expect(t, n, map[string]string{
		"user.info('ann')": "{'gid': 100, 'groups': ['adm', 'users'], 'home': '/home/ann', 'name': 'ann', 'passwd': 'x', 'shell': '/bin/bash', " +
			"'uid': 1000, 'fullname': 'Ann A', 'roomnumber': '12', 'workphone': '', 'homephone': '', 'other': ''}",
		"user.info('nobody')": "{}", "user.info('7')": "{}", "user.list_users()": "['ann', 'zed']",
		"user.list_groups('nobody')": "[]", "user.primary_group('ann')": "users",
		"group.info('adm')": "{'name': 'adm', 'passwd': 'x', 'gid': 4, 'members': ['zed', 'ann']}", "group.info('x')": "{}",
		"pkg.version('cron')": "3.0", "pkg.version('crony')": "", "pkg.version('cr*')": "{'cron': '3.0'}",
		"pkg.version('cron', 'x')": "{'cron': '3.0', 'x': ''}", "pkg.list_pkgs()": "{'cron': '3.0'}",
		"service.enabled('on')": "True", "service.enabled('off')": "False", "service.enabled('none')": "False",
		"service.available('off')": "True", "service.missing('none')": "True", "service.status('on')": "False",
		"service.restart('on')":     "error: service.restart is not supported",
		"timezone.get_zone()":       "Europe/Paris",
		"environ.get('CALLS_TEST')": "set", "environ.get('CALLS_NONE', 3)": "3", "environ.has_value('CALLS_TEST', 'x')": "False",
		"status.time('%%%y') | length": "3", "status.time('%Q')": "error: %Q is not supported",
		"file.get_hash('/etc/abc', 'md5')":                                "900150983cd24fb0d6963f7d28e17f72",
		"file.check_hash('/etc/abc', '900150983CD24FB0D6963F7D28E17F72')": "True", "file.check_hash('/etc/abc', 'sha1=00')": "False",
		"file.path_exists_glob('/e*/systemd/*/o?.service')": "True", "file.path_exists_glob('/etc/*/none')": "False",
		"file.contains('/etc/abc', ' b ')": "True",
		"network.ip_addrs('lo')":           "[]", "network.ip_addrs('lo', True, '127.0.0.0/24')": "['127.0.0.1']",
		"network.interfaces().lo.inet[0]": "{'address': '127.0.0.1', 'netmask': '255.0.0.0', 'broadcast': None, 'label': 'lo'}",
		"network.interface_ip('none0')":   "error: there is no interface none0",
	})
}

func TestHTTPQuery(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/json":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"a": 1}`)
		case "/echo":
			fmt.Fprintf(w, "%s %s %s %s", r.Method, r.URL.RawQuery, r.Header.Get("Flavor"), body)
		case "/huge":
			fmt.Fprint(w, strings.Repeat("x", 17<<20))
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	query := "http.query('" + server.URL
	expect(t, statetest.New(t, ""), map[string]string{
		query + "/json', decode=True, status=True)":                                                     `{'body': '{"a": 1}', 'status': 200, 'dict': {'a': 1}}`,
		query + "/echo?a=1', 'post', params={'b': '2 3'}, data='hi', header_dict={'Flavor': 'x'}).body": "POST a=1&b=2+3 x hi",
		query + "/none')":            "{'status': 404, 'error': 'HTTP 404: Not Found', 'body': ''}",
		query + "/huge')":            "error: past the response limit",
		query + "/json', cert='/c')": "error: the argument cert is not supported",
	})
}

// serveDNS knows two IPv4 addresses of www, fails for any name that starts with "bad", and has nothing else.
func serveDNS(conn net.PacketConn) {
	for buffer := make([]byte, 512); ; {
		size, client, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		name, rest, _ := strings.Cut(string(buffer[12:size]), "\x00")
		reply := []byte(string(buffer[:2]) + "\x81\x80\x00\x01\x00\x00\x00\x00\x00\x00" + name + "\x00" + rest[:4])
		switch {
		case strings.HasPrefix(name, "\x03bad"):
			reply[3] |= 2
		case strings.HasPrefix(name, "\x03www") && rest[1] == 1:
			const record = "\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x00\x00\x04\xc0\x00\x02"
			reply = append(reply, record+"\x09"+record+"\x01"...)
			reply[7] = 2
		}
		_, _ = conn.WriteTo(reply, client) // the client reports a lost reply
	}
}

func TestDig(t *testing.T) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go serveDNS(conn)
	at := ".test', '" + conn.LocalAddr().String() + "')"
	expect(t, statetest.New(t, ""), map[string]string{
		"dig.A('www" + at: "['192.0.2.1', '192.0.2.9']", "dig.AAAA('www" + at: "[]", "dig.A('none" + at: "[]",
		"dig.A('bad" + at: "error: server misbehaving",
	})
}

func TestOnlyAnApplyMovesAZonesSerial(t *testing.T) {
	n := statetest.New(t, "")
	n.Job.Grains.Set("dnsserial_a", "2999010105")
	for _, step := range []struct {
		arguments string
		dryRun    bool
		want      string
	}{
		{"'a', True", true, "2999010106"}, {"'a'", false, "2999010105"}, {"'a', True", false, "2999010106"}, {"'a'", true, "2999010106"},
		{"'b'", true, time.Now().Format("20060102") + "01"},
	} {
		if got := render(n, "{{ salt.dnsutil.serial("+step.arguments+") }}", step.dryRun); !strings.Contains(got, step.want) {
			t.Errorf("%+v: got %s", step, got)
		}
	}
}

func TestStoredSerialsHaveAVersion(t *testing.T) {
	for stored, want := range map[string]string{
		`{"version":1,"zones":{"a":2999010101}}`: "2999010101",
		`{"version":2,"zones":[]}`:               "error: has version 2, and this kminion reads version 1: upgrade kminion",
	} {
		n := statetest.New(t, "")
		n.Job.DataDir = n.Dir
		n.Seed(map[string]string{"dns-serials": "0600 " + stored})
		expect(t, n, map[string]string{"dnsutil.serial('a')": want})
	}
}

func TestATemplateGetsAWholeAnswerOrNone(t *testing.T) {
	expect(t, statetest.New(t, ""), map[string]string{
		"cmd.shell('yes | head -c 2000000') | length": "error: past the limit of 1 MiB",
		"cmd.retcode('head -c 2000000 /dev/zero')":    "0",
	})
}
