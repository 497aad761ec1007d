package converge

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/render"
	"kmaster/internal/report"
	"kmaster/internal/sls"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/states"
)

// FileText returns the text that the states would leave at a path on a node with no files. It touches no machine.
func FileText(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk, path string) ([]byte, error) {
	blank := host.Blank()
	node := engine.Run(ctx, chunks, engine.Options{
		Functions: states.Catalog(), Host: blank, Renderer: renderer, DryRun: true, Offline: true,
	})
	for _, s := range node.States {
		module, _, _ := strings.Cut(s.Function, ".")
		concerns := s.Name == path || (s.Function == "file.recurse" && strings.HasPrefix(path, strings.TrimSuffix(s.Name, "/")+"/"))
		if s.Status == report.Failed && module == "file" && concerns {
			return nil, fmt.Errorf("the state %s fails: %s", s.ID, s.Comment)
		}
	}
	content, err := blank.View().Open(path)
	switch {
	case host.IsMissing(err):
		return nil, fmt.Errorf("no state writes %s", path)
	case err != nil:
		return nil, err
	case content.Size < 0:
		return nil, fmt.Errorf("%s is a download, which is not fetched offline", path)
	}
	text, err := content.Read()
	return []byte(text), err
}
