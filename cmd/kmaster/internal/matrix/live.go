package matrix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	"kmaster/internal/ui/console"
	"kmaster/internal/ui/markup"
)

// nodeStatus says whether a node is at the tree.
type nodeStatus string

const (
	statusConverged nodeStatus = "converged"
	statusBehind    nodeStatus = "behind"
	statusFailed    nodeStatus = "failed"
	statusOffline   nodeStatus = "offline"
)

var allStatuses = []nodeStatus{statusConverged, statusBehind, statusFailed, statusOffline}

// nodesByStatus holds the IDs of some nodes.
type nodesByStatus map[nodeStatus][]string

func newNodesByStatus() nodesByStatus {
	return nodesByStatus{statusConverged: {}, statusBehind: {}, statusFailed: {}, statusOffline: {}}
}

// String returns, say, "3 converged, 1 offline".
func (s nodesByStatus) String() string {
	var parts []string
	for _, status := range allStatuses {
		if count := len(s[status]); count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, status))
		}
	}
	return strings.Join(parts, ", ")
}

func (s nodesByStatus) panel(where string) markup.Panel {
	tones := map[nodeStatus]markup.Tone{statusConverged: markup.Good, statusBehind: markup.Changed, statusFailed: markup.Bad, statusOffline: markup.Muted}
	panel := markup.Panel{Title: "Nodes", Note: where, Unlisted: true}
	for _, status := range allStatuses {
		if ids := s[status]; len(ids) > 0 {
			panel.Items = append(panel.Items, markup.Item{
				Badge: markup.Badge{Text: string(status), Tone: tones[status]}, Title: console.Count(len(ids), "node"),
				Text: strings.Join(ids, ", "), Open: status != statusConverged,
			})
		}
	}
	return panel
}

// liveFleet is the enrolled nodes. The methods of a nil fleet return nothing.
type liveFleet struct {
	nodes   []client.Node
	current map[string]bool // the revisions that have exactly the tree's files
	outside []string        // the nodes that are like no profile
}

func readFleet(ctx context.Context, master *client.Client, files *tree.Tree, profiles []*profile) (*liveFleet, error) {
	nodes, err := master.Nodes(ctx, "")
	if err != nil {
		return nil, err
	}
	f := &liveFleet{nodes: nodes, outside: []string{}}
	for _, node := range f.nodes {
		if !slices.ContainsFunc(profiles, func(p *profile) bool { return p.matches(node) }) {
			f.outside = append(f.outside, node.ID)
		}
	}
	uploaded, err := master.Revisions(ctx)
	if err != nil {
		return nil, err
	}
	f.current, err = revisionsOf(files, uploaded)
	return f, err
}

// revisionsOf picks the uploads of a tree. It goes by content, as a revision's ID also depends on the git commit.
func revisionsOf(files *tree.Tree, uploaded []client.Revision) (map[string]bool, error) {
	packed, err := revision.Pack(files)
	if err != nil {
		return nil, err
	}
	same := map[string]bool{}
	for _, upload := range uploaded {
		if upload.Content == packed.Snapshot.Content {
			same[upload.ID] = true
		}
	}
	return same, nil
}

// matches ignores case, as targets do.
func (p *profile) matches(node client.Node) bool {
	return strings.EqualFold(node.Provider, p.Provider.Name) &&
		slices.ContainsFunc(node.Roles, func(role string) bool { return strings.EqualFold(role, p.Role.Name) })
}

func (f *liveFleet) statusOf(node client.Node) nodeStatus {
	switch {
	case !node.Online:
		return statusOffline
	case node.LastApply != "" && node.LastApply != report.NodeOK && node.LastApply != report.NodeChanged:
		return statusFailed
	case f.current[node.Revision]:
		return statusConverged
	}
	return statusBehind
}

func (f *liveFleet) matching(match func(client.Node) bool) nodesByStatus {
	if f == nil {
		return nil
	}
	found := newNodesByStatus()
	for _, node := range f.nodes {
		if match(node) {
			status := f.statusOf(node)
			found[status] = append(found[status], node.ID)
		}
	}
	return found
}

func (f *liveFleet) nodesOf(c cell) nodesByStatus {
	return f.matching(func(node client.Node) bool {
		return slices.ContainsFunc(c, func(s cellEntry) bool { return s.matches(node) })
	})
}

// summary returns a few sentences on the whole fleet.
func (f *liveFleet) summary() []string {
	if f == nil {
		return nil
	}
	if len(f.nodes) == 0 {
		return []string{"No node is enrolled."}
	}
	all := f.matching(func(client.Node) bool { return true })
	lines := []string{fmt.Sprintf("%s: %s.", console.Count(len(f.nodes), "node"), all)}
	for _, status := range allStatuses[1:] {
		if ids := all[status]; len(ids) > 0 {
			lines = append(lines, fmt.Sprintf("%s%s: %s.", strings.ToUpper(string(status[:1])), status[1:], someOf(ids)))
		}
	}
	if len(f.outside) > 0 {
		lines = append(lines, fmt.Sprintf("In no cell, as the matrix lacks their role or provider: %s.", someOf(f.outside)))
	}
	if len(f.current) == 0 {
		lines = append(lines, "The master has never been sent this tree as it is now.")
	}
	return lines
}

func someOf(ids []string) string {
	const named = 8
	if len(ids) <= named {
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(ids[:named], ", "), len(ids)-named)
}
