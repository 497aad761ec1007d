package offline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
	"kmaster/minion/preview"
	"kmaster/minion/state"
)

// fileText returns the text that a previewed node has at a path, and whether a secret may have gone into it.
func fileText(node preview.Node, name string) (text []byte, sensitive bool, err error) {
	name = path.Clean(name)
	entry, err := node.At(name)
	for _, s := range node.States {
		named := path.Clean(s.Chunk.Name)
		isAbout := named == name || (s.CopiesFolder() && strings.HasPrefix(name, named+"/"))
		if s.Fault != nil && len(s.Writes) == 0 && s.Subject == state.File && isAbout {
			return nil, false, *s.Fault
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, false, fmt.Errorf("no state writes %s", name)
	case err != nil:
		return nil, false, err
	case entry.Kind != preview.File:
		return nil, false, fmt.Errorf("%s is a %s", name, entry.Kind)
	case entry.Size < 0:
		return nil, false, fmt.Errorf("%s is a download, which is not fetched offline", name)
	}
	hidden := map[string]string{}
	node.HidePaths(hidden)
	text, err = entry.Read()
	return text, hidden[entry.Path] == preview.UsedSecret, err
}

func (o *renderOptions) printFile(ctx context.Context, stdout io.Writer, compiled Compiled) error {
	text, sensitive, err := fileText(preview.Run(ctx, compiled.Renderer, compiled.Chunks), o.file)
	if err != nil {
		return err
	}
	switch {
	case sensitive && !o.showSecrets:
		return fmt.Errorf("%s may be made from a pillar secret; --show-secrets prints it", o.file)
	case o.output.IsJSON():
		return cli.WriteJSON(stdout, struct {
			Path string `json:"path"`
			Text string `json:"text"`
		}{o.file, string(text)})
	case console.IsTerminal(stdout):
		text = []byte(console.Text(string(text)))
	}
	_, err = stdout.Write(text)
	return err
}
