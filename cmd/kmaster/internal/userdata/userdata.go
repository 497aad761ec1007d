// Package userdata writes the cloud-init user data with which a new machine installs and enrols its minion.
package userdata

import (
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"kmaster/internal/api/pki"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

var (
	//go:embed kminion.service
	unit string
	//go:embed install.sh
	installer string

	// These characters need no escape in a shell's single quotes, or in the double quotes of curl's settings.
	plainURL = regexp.MustCompile(`^[\w\-.~:/?#\[\]@!$&()*+,;=%]+$`)
	sha256   = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// Download is where machines get the minion.
type Download struct{ url, sha256 string }

// NewDownload checks a URL and its checksum. Its errors do not repeat the URL, which may hold credentials.
func NewDownload(address, checksum string) (Download, error) {
	address = strings.ReplaceAll(strings.TrimSpace(address), "'", "%27")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return Download{}, errors.New("the minion's URL must start with https://HOST or http://HOST")
	}
	if !plainURL.MatchString(address) {
		return Download{}, errors.New("the minion's URL has a space, a quote or another character that must be percent-encoded")
	}
	checksum = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(checksum)), "sha256=")
	if !sha256.MatchString(checksum) {
		return Download{}, errors.New("the minion's SHA-256 must be 64 hexadecimal digits, as sha256sum prints them")
	}
	return Download{address, checksum}, nil
}

// URL returns the address, which needs no escape in the double quotes of curl's settings.
func (d Download) URL() string { return d.url }

// SHA256 returns the checksum, in lower case.
func (d Download) SHA256() string { return d.sha256 }

// Unit returns the systemd unit of a minion in /usr/local/bin.
func Unit() string { return unit }

// Text returns the user data for a machine that reaches its masters at these addresses.
func Text(download Download, masters []string, token pki.Token) (string, error) {
	settings, err := codec.YAML(value.NewDict("master", value.Strings(masters), "token", token.Encode()), codec.YAMLOptions{})
	if err != nil {
		return "", err
	}
	const script = "/usr/local/sbin/install-kminion"
	var text strings.Builder
	text.WriteString("#cloud-config\nwrite_files:\n")
	for _, file := range []struct{ path, mode, content string }{
		{"/etc/kminion/kminion.yaml", "0600", settings},
		{"/etc/kminion/download", "0600", fmt.Sprintf("url='%s'\nsha256=%s\n", download.url, download.sha256)},
		{"/etc/systemd/system/kminion.service", "0644", unit},
		{script, "0755", installer},
	} {
		fmt.Fprintf(&text, "  - path: %s\n    owner: root:root\n    permissions: '%s'\n    content: |\n", file.path, file.mode)
		for line := range strings.Lines(file.content) {
			text.WriteString(strings.TrimRight("      "+line, " \n") + "\n")
		}
	}
	text.WriteString("runcmd:\n  - [" + script + "]\n")
	return text.String(), nil
}
