package top

import (
	"strings"
	"testing"
	"time"
)

const rotated = `certificates:
  web: {ca: site, target: '*', common_name: 'web:{enrolment}', usages: [client], minutes: 5}
  other: {ca: both, target: '*', common_name: other, usages: [client]}
shared_keys:
  both: {target: '*', type: symmetric}
key_rotation:
  site: {after_trust: cni, after_drop: [cni], breaks: Old bookmarks}
  shared/both: {after_reissue: cni}
`

func TestKeyRotationIsRead(t *testing.T) {
	settings, err := settingsOf(t, strings.ReplaceAll(rotated, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	site, both := settings.KeyRotation["ca/site"], settings.KeyRotation["shared/both"]
	if site.AfterTrust[0].SLS != "cni" || len(site.AfterReissue) != 0 || len(site.AfterDrop) != 1 || site.Breaks != "Old bookmarks" || len(both.AfterReissue) != 1 ||
		!settings.SharedKeys["both"].Symmetric || settings.Certificates["web"].Life() != 5*time.Minute || !settings.SetsKeySettings {
		t.Errorf("got %+v", settings)
	}
}

func TestFaultyKeySettingsAreRefusedAtTheirLine(t *testing.T) {
	for _, c := range []struct{ from, to, line, cause string }{
		{"minutes: 5", "minutes: 0", "2", "from 1 to 1440"},
		{"minutes: 5", "minutes: 5, days: 1", "2", "not both"},
		{"symmetric", "rsa", "5", "ecdsa or symmetric"},
		{"  site: {", "  ca/sight: {", "7", "no policy has the CA"},
		{"after_trust", "after_trusting", "7", "after_trust"},
		{"[cni]", "[cnj]", "7", "cnj"},
		{"Old bookmarks", strings.Repeat("x", maxBreaks+1), "7", "past the limit"},
		{"shared/both", "both", "8", "write ca/both or shared/both"},
		{"shared/both", "ca/site", "8", "ca/site twice"},
	} {
		_, err := settingsOf(t, strings.Replace(rotated, c.from, c.to, 1))
		if err == nil || !strings.Contains(err.Error(), "top.sls.yaml:"+c.line+":") || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.40s: got %v", c.to, err)
		}
	}
}
