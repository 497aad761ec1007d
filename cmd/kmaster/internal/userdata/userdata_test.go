package userdata_test

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"kmaster/cmd/kmaster/internal/userdata"
	"kmaster/internal/api/pki"
	"kmaster/test/must"
)

var sum = strings.Repeat("ab", 32)

func TestTheURLAndTheTokenGoOnlyIntoPrivateFiles(t *testing.T) {
	download := must.Get(userdata.NewDownload(" https://files.invalid/it's ", "SHA256="+strings.ToUpper(sum)))
	token := pki.NewToken(pki.Pin(sum))
	var config struct {
		Files []struct{ Path, Permissions, Content string } `yaml:"write_files"`
	}
	must.Succeed(t, yaml.Unmarshal([]byte(must.Get(userdata.Text(download, []string{"m1:4515"}, token))), &config))
	for _, private := range []string{token.Secret, "url='https://files.invalid/it%27s'\nsha256=" + sum} {
		var modes []string
		for _, file := range config.Files {
			if strings.Contains(file.Content, private) {
				modes = append(modes, file.Permissions)
			}
		}
		must.EqualItems(t, "the modes of the files with "+private, modes, []string{"0600"})
	}
}

func TestABadDownloadIsRefusedWithoutItsURL(t *testing.T) {
	for _, c := range []struct{ url, sum, want string }{
		{"ftp://u:hunter2@files.invalid/k", sum, "must start with https://"},
		{`https://u:hunter2@files.invalid/a"b`, sum, "must be percent-encoded"},
		{"https://u:hunter2@files.invalid/k", sum[1:], "64 hexadecimal digits"},
	} {
		_, err := userdata.NewDownload(c.url, c.sum)
		must.FailWith(t, err, c.want)
		must.Equal(t, "the error has the password", strings.Contains(err.Error(), "hunter2"), false)
	}
}
