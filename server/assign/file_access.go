package assign

import (
	"errors"
	"fmt"
	"sync"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/top"
	storepb "kmaster/proto/kmaster/store/v1"
)

// FileAccess is what one node may fetch of a revision.
type FileAccess struct {
	sizes    map[string]int64
	refusals map[string]string      // by hash, and by the hash that stands in for it
	manifest func() ([]byte, error) // nil if the node has the revision's own
}

// Blob is a file that a node may fetch.
type Blob struct {
	Size int64
	Data []byte // set if it is in no store
}

// FileAccessOf applies a revision's private_keys to a node. It reads no grain that the node has reported.
func (a *Assigner) FileAccessOf(id string, node *storepb.Node) (FileAccess, error) {
	l, err := a.load(id)
	if err != nil {
		return FileAccess{}, err
	}
	return l.accessOf(node)
}

// Blob returns a blob, or why the node may not have it.
func (s FileAccess) Blob(hash string) (Blob, error) {
	if why := s.refusals[hash]; why != "" {
		return Blob{}, errors.New(why)
	}
	if size, ok := s.sizes[hash]; ok {
		return Blob{Size: size}, nil
	}
	if s.manifest != nil {
		if data, err := s.manifest(); err != nil || blob.Sum(data) == hash {
			return Blob{int64(len(data)), data}, err
		}
	}
	return Blob{}, fmt.Errorf("the blob %.64q is not a state file of the job's revision", hash)
}

// statesFor returns the hash of a node's manifest of state files.
func (l *parsedRevision) statesFor(node *storepb.Node) (string, error) {
	access, err := l.accessOf(node)
	if err != nil || access.manifest == nil {
		return l.states, err
	}
	data, err := access.manifest()
	return blob.Sum(data), err
}

func (l *parsedRevision) accessOf(node *storepb.Node) (FileAccess, error) {
	keys, err := render.Memo(l.cache, keysKey{}, 0, l.privateKeys)
	if err != nil {
		return FileAccess{}, err
	}
	access, reasons := FileAccess{sizes: l.public, refusals: map[string]string{}}, map[string]string{}
	for hash, key := range keys {
		why := key.refusal(node)
		if why == "" {
			continue
		}
		for _, path := range key.paths {
			reasons[path] = why
			if path != key.named[len(key.named)-1].path {
				reasons[path] = fmt.Sprintf("salt://%s has the content of a private key: %s", path, why)
			}
			access.refusals[revision.WithheldHash(path)] = reasons[path]
		}
		access.refusals[hash] = why
	}
	if len(reasons) > 0 {
		access.manifest = sync.OnceValues(func() ([]byte, error) { return revision.Withhold(l.tree.States, reasons) })
	}
	return access, nil
}

type keysKey struct{}

// privateKey is a content that only some nodes may fetch, under whichever name.
type privateKey struct {
	paths []string
	named []namedKey // those of the paths that the settings name
}

type namedKey struct {
	path  string
	rules []top.KeyRule
}

// refusal returns "" if all the rules of one of the key's names select a node, and otherwise speaks of the last name.
func (k *privateKey) refusal(node *storepb.Node) (why string) {
	for _, name := range k.named {
		for _, rule := range name.rules {
			if why = refusal("by private_keys in top.sls.yaml, salt://"+name.path, rule.Target, node); why != "" {
				break
			}
		}
		if why == "" {
			break
		}
	}
	return why
}

// privateKeys returns the keys by hash.
func (l *parsedRevision) privateKeys() (map[string]*privateKey, error) {
	settings, err := l.settings()
	if err != nil || len(settings.PrivateKeys) == 0 {
		return nil, err
	}
	named, err := settings.KeyFiles(l.tree.States)
	if err != nil {
		return nil, err
	}
	files, err := l.tree.States.Under("")
	keys := map[string]*privateKey{}
	for _, file := range files {
		if rules := named[file.Path]; rules != nil && file.Size > 0 { // or a .gitkeep would take every empty file with it
			if keys[file.Hash] == nil {
				keys[file.Hash] = &privateKey{}
			}
			keys[file.Hash].named = append(keys[file.Hash].named, namedKey{file.Path, rules})
		}
	}
	for _, file := range files {
		if key := keys[file.Hash]; key != nil {
			key.paths = append(key.paths, file.Path)
		}
	}
	return keys, err
}
