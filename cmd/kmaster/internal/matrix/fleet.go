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

// standing is how a node compares with the tree.
type standing string

const (
	converged standing = "converged"
	behind    standing = "behind"
	failed    standing = "failed"
	absent    standing = "offline"
)

var allStandings = []standing{converged, behind, failed, absent}

// standings are the IDs of some nodes.
type standings map[standing][]string

func newStandings() standings { return standings{converged: {}, behind: {}, failed: {}, absent: {}} }

// String returns, say, "3 converged, 1 offline".
func (s standings) String() string {
	var parts []string
	for _, standing := range allStandings {
		if count := len(s[standing]); count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, standing))
		}
	}
	return strings.Join(parts, ", ")
}

func (s standings) panel(where string) markup.Panel {
	tones := map[standing]markup.Tone{converged: markup.Good, behind: markup.Changed, failed: markup.Bad, absent: markup.Muted}
	panel := markup.Panel{Title: "Nodes", Note: where, Unlisted: true}
	for _, standing := range allStandings {
		if ids := s[standing]; len(ids) > 0 {
			panel.Items = append(panel.Items, markup.Item{
				Badge: markup.Badge{Text: string(standing), Tone: tones[standing]}, Title: console.Count(len(ids), "node"),
				Text: strings.Join(ids, ", "), Open: standing != converged,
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
		if !slices.ContainsFunc(profiles, func(p *profile) bool { return p.standsFor(node) }) {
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

// revisionsOf picks the uploads of a tree. A revision's ID covers its git commit too, which makes no node behind.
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

// standsFor ignores case, as targets do.
func (p *profile) standsFor(node client.Node) bool {
	return strings.EqualFold(node.Provider, p.Provider.Name) &&
		slices.ContainsFunc(node.Roles, func(role string) bool { return strings.EqualFold(role, p.Role.Name) })
}

func (f *liveFleet) standingOf(node client.Node) standing {
	switch {
	case !node.Online:
		return absent
	case node.LastApply != "" && node.LastApply != report.NodeOK && node.LastApply != report.NodeChanged:
		return failed
	case f.current[node.Revision]:
		return converged
	}
	return behind
}

func (f *liveFleet) matching(match func(client.Node) bool) standings {
	if f == nil {
		return nil
	}
	found := newStandings()
	for _, node := range f.nodes {
		if match(node) {
			standing := f.standingOf(node)
			found[standing] = append(found[standing], node.ID)
		}
	}
	return found
}

func (f *liveFleet) nodesOf(c cell) standings {
	return f.matching(func(node client.Node) bool {
		return slices.ContainsFunc(c, func(s share) bool { return s.standsFor(node) })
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
	for _, standing := range allStandings[1:] {
		if ids := all[standing]; len(ids) > 0 {
			lines = append(lines, fmt.Sprintf("%s%s: %s.", strings.ToUpper(string(standing[:1])), standing[1:], someOf(ids)))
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
