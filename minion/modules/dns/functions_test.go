package dns_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"kmaster/test/statetest"
)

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
	statetest.New(t, "").Answers(map[string]string{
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
		if got := n.Render("{{ salt.dnsutil.serial("+step.arguments+") }}", step.dryRun); !strings.Contains(got, step.want) {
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
		n.Answers(map[string]string{"dnsutil.serial('a')": want})
	}
}
