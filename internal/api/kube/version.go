package kube

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
)

// MaxKubeletLag is how many minor versions a kubelet or a kube-proxy may be behind an API server.
const MaxKubeletLag = 3

var versionForm = regexp.MustCompile(`^v?(1\.(\d{1,4})(?:\.\d{1,4})?)(?:[-+][0-9A-Za-z.+-]*)?$`)

// Version is a release of Kubernetes 1. Only its minor version decides what it works with.
type Version struct {
	Minor int
	text  string
}

func (v Version) String() string { return v.text }

// ParseVersion reads a version such as 1.34.3 or v1.34.3+vendor.1.
func ParseVersion(text string) (Version, error) {
	parts := versionForm.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, fmt.Errorf("%.50q is not a version of Kubernetes, such as 1.34.3", text)
	}
	minor, err := strconv.Atoi(parts[2])
	return Version{minor, parts[1]}, err
}

// CheckUpgrade refuses a change of version that an API server does not support.
func CheckUpgrade(from, to Version) error {
	switch {
	case to.Minor < from.Minor:
		return fmt.Errorf("%s to %s is a downgrade, which Kubernetes does not support", from, to)
	case to.Minor > from.Minor+1:
		return fmt.Errorf("%s to %s skips a minor version; upgrade to 1.%d first", from, to, from.Minor+1)
	}
	return nil
}

// Version asks the server for its version.
func (c *Client) Version(ctx context.Context) (Version, error) {
	var answer struct{ GitVersion string }
	if err := c.Read(ctx, "/version", &answer); err != nil {
		return Version{}, err
	}
	return ParseVersion(answer.GitVersion)
}

// At returns the same user's client for another API server of the cluster. Closing either closes both.
func (c *Client) At(server string) *Client {
	return &Client{Server: server, Namespace: c.Namespace, token: c.token, http: c.http, served: map[string][]resource{}}
}
