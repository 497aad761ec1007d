package assign

import (
	"context"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/sealed"
)

// secretsTimeout is how long an exec waits for pillars. It is often the tool for mending what is broken.
const secretsTimeout = 5 * time.Second

// SecretMask returns the mask for the secrets in the pillars that some nodes have been given. It must stay on the master:
// where a pillar fails or is slow, it covers every secret that is written in that revision.
func (a *Assigner) SecretMask(ctx context.Context, nodes ...*storepb.Node) value.Mask {
	return a.maskOf(ctx, nodes, sourcesOf)
}

func (a *Assigner) maskOf(ctx context.Context, nodes []*storepb.Node, sourcesOf func(*storepb.Node) []*storepb.Desired) value.Mask {
	if len(nodes) == 1 {
		if mask, known := a.keptMask(nodes[0], sourcesOf(nodes[0])); known {
			return mask
		}
	}
	ctx, cancel := context.WithTimeout(ctx, secretsTimeout)
	defer cancel()
	var mu sync.Mutex
	texts, unread := map[string]bool{}, map[uint64]*storepb.Desired{}
	var workers sync.WaitGroup
	for part := range slices.Chunk(nodes, len(nodes)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			for _, node := range part {
				for _, source := range sourcesOf(node) {
					found, err := a.secretsOf(ctx, node, source)
					mu.Lock()
					if err != nil {
						unread[source.Sequence] = source
					}
					for _, text := range found {
						texts[text] = true
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	all := slices.Collect(maps.Keys(texts))
	for _, source := range unread {
		all = append(all, a.secretsWrittenIn(source)...)
	}
	return maskOfTexts(all)
}

// keptMask returns the mask of a node that has had one pillar, if that is known. It spares each answer of a fleet the
// making of the same mask.
func (a *Assigner) keptMask(node *storepb.Node, sources []*storepb.Desired) (_ value.Mask, known bool) {
	if len(sources) != 1 {
		return value.Mask{}, len(sources) == 0
	}
	if l, err := a.load(sources[0].Revision); err == nil {
		if kept := l.keptSecrets(node, sources[0]); kept != nil {
			return kept.mask(), true
		}
	}
	return value.Mask{}, false
}

// sourcesOf lists the revisions, with their --set values, from which a node may have files.
func sourcesOf(node *storepb.Node) (sources []*storepb.Desired) {
	all := []*storepb.Desired{node.GetDesired(), node.GetBegun()}
	for _, hotfix := range node.GetHotfixes() {
		all = append(all, hotfix.Desired)
	}
	for _, source := range all {
		if source != nil && !slices.ContainsFunc(sources, func(listed *storepb.Desired) bool {
			return listed.Revision == source.Revision && sealed.Same(listed.SealedSet, source.SealedSet)
		}) {
			sources = append(sources, source)
		}
	}
	return sources
}

func (a *Assigner) secretsOf(ctx context.Context, node *storepb.Node, source *storepb.Desired) (texts []string, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l, err := a.load(source.Revision)
	if err != nil {
		return nil, err
	}
	if kept := l.keptSecrets(node, source); kept != nil {
		return kept.texts, nil
	}
	err = a.evaluate(ctx, func(ctx context.Context) error {
		grains, err := grainsOf(node)
		if err != nil {
			return err
		}
		_, data, err := a.pillarOf(ctx, grains, source, a.keys())
		if err == nil {
			texts = value.SecretTexts(data)
			l.keepSecrets(node, source, texts)
		}
		return err
	})
	return texts, err
}

// tagged matches a value of one line that is marked with !secret.
var tagged = regexp.MustCompile(`!secret +(?:"([^"\n]+)"|'([^'\n]+)'|([^\s|>][^\r\n]*?)(?: +#.*)?\s*(?m:$))`)

// secretsWrittenIn finds the secrets in the text of a source's pillar files and --set values, and runs no template.
// What is lost or damaged cannot be known, and is passed over.
func (a *Assigner) secretsWrittenIn(source *storepb.Desired) (texts []string) {
	written, _ := a.openSet(source.SealedSet)
	if l, err := a.load(source.Revision); err == nil {
		for _, file := range pillarFiles(l.tree) {
			data, _ := file.Read()
			written = append(written, string(data))
		}
	}
	// PGP messages may be compressed and are slow to open, and no meter runs here.
	const maxUnpacked = 8 << 20
	keys, unpacked, deadline := a.keys(), 0, time.Now().Add(2*secretsTimeout)
	for _, text := range written {
		for _, match := range tagged.FindAllStringSubmatch(text, -1) {
			texts = append(texts, match[1]+match[2]+match[3])
		}
		for _, found := range secret.Find("", secret.Unarmor(text)) {
			ciphertext, err := secret.Parse(found.Text)
			if _, isPGP := ciphertext.PGP(); isPGP && (unpacked > maxUnpacked || time.Now().After(deadline)) {
				continue
			} else if err == nil {
				if plain, err := keys.Decrypt(ciphertext); err == nil {
					texts, unpacked = append(texts, strings.TrimRight(plain, "\n")), unpacked+max(len(plain)-len(found.Text), 0)
				}
			}
		}
	}
	return texts
}

func pillarFiles(t *tree.Tree) []tree.File {
	if t.PillarData != nil {
		return []tree.File{*t.PillarData}
	}
	files, _ := t.Pillar.Under("")
	return files
}
