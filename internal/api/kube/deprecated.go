package kube

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
)

var metricLabel = regexp.MustCompile(`(\w+)="([^"]*)"`)

// RequestedAPIsRemovedBy names the APIs that clients have asked this server for since it started, and that a version lacks.
func (c *Client) RequestedAPIsRemovedBy(ctx context.Context, version Version) ([]string, error) {
	metrics, err := c.Text(ctx, "/metrics")
	var found []string
	for line := range strings.Lines(metrics) {
		if !strings.HasPrefix(line, "apiserver_requested_deprecated_apis{") {
			continue
		}
		labels := map[string]string{}
		for _, pair := range metricLabel.FindAllStringSubmatch(line, -1) {
			labels[pair[1]] = pair[2]
		}
		if release, err := ParseVersion(labels["removed_release"]); err == nil && release.Minor <= version.Minor {
			found = append(found, fmt.Sprintf("Kubernetes %s removed %s for %s", release, path.Join(labels["group"], labels["version"]), labels["resource"]))
		}
	}
	return found, err
}
