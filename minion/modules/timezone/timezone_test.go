package timezone_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestZone(t *testing.T) {
	const zones = "usr/share/zoneinfo/"
	n := statetest.Staged(t, "UTC: {timezone.system: [utc: false]}")
	n.Seed(map[string]string{
		zones + "UTC": "0644 utc", zones + "Asia/Tokyo": "0644 jst",
		"etc/localtime": "0644 utc", "etc/timezone": "0644 Etc/UTC\n", "etc/adjtime": "0644 0 0 0\n0\nLOCAL\n",
	})
	n.Apply("ok UTC")
	n.Put("main.sls", "Asia/Tokyo: {timezone.system: []}")
	want := n.Files()
	want["etc/localtime"], want["etc/timezone"], want["etc/adjtime"] = "-> /"+zones+"Asia/Tokyo", "0644 Asia/Tokyo\n", "0644 0 0 0\n0\nUTC\n"
	n.Converges()
	n.ExpectFiles(want)
	for name, refusal := range map[string]string{"Asia/Nope": "no time zone", "../../../etc/shadow": "not the name", "Asia": "not a regular file"} {
		n.Put("main.sls", name+": {timezone.system: []}")
		n.Refuses(refusal)
	}
}

func TestEmptyRoot(t *testing.T) {
	n := statetest.Staged(t, "UTC: {timezone.system: []}")
	n.Converges()
	n.ExpectFiles(map[string]string{"etc": "0755/", "etc/localtime": "-> /usr/share/zoneinfo/UTC"})
}
