package offline

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"kmaster/minion/preview"
)

// fileText returns the text that a staged node has at a path, and whether a secret may have gone into it.
func fileText(node preview.Node, name string) (text []byte, sensitive bool, err error) {
	name = path.Clean(name)
	entry, err := node.At(name)
	for _, s := range node.States {
		named := path.Clean(s.Chunk.Name)
		concerns := named == name || (s.Chunk.Function == "recurse" && strings.HasPrefix(name, named+"/"))
		if s.Fault != nil && len(s.Writes) == 0 && s.Chunk.Module == "file" && concerns {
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
