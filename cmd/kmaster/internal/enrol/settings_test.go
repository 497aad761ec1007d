package enrol

import (
	"encoding/base64"
	"strings"
	"testing"

	"kmaster/test/must"
)

func encoded(text string) string { return "=" + base64.StdEncoding.EncodeToString([]byte(text)) }

func TestOtherSettingsAreKept(t *testing.T) {
	for text, want := range map[string]string{
		"":            "",
		"#token: T\n": "#token: T\n",
		"\ufeffmaster:\r\n- a:1\r\n- b:1\r\n# Ours\r\ndrift: repair\r\nToken: old\r\nid: '007'": "# Ours\ndrift: repair\n",
	} {
		must.Equal(t, text, must.Get(keptSettings(encoded(text), "007")), want)
	}
}

func TestSettingsThatCannotBeKept(t *testing.T) {
	for text, want := range map[string]string{"id: db1": `has the ID "db1", not web1`, "{token: secret}": "does not consist", "token: *secret": "does not consist"} {
		_, err := keptSettings(encoded(text), "web1")
		must.FailWith(t, err, want)
		must.Equal(t, "the error quotes the token", strings.Contains(err.Error(), "secret"), false)
	}
}
