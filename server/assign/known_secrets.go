package assign

import (
	"context"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// secretsPatience is how long an exec waits for pillars. It is often the tool for mending what is broken.
	secretsPatience = 5 * time.Second
	argvPurpose     = "arguments of an exec"
)

// SecretMask returns the mask for the secrets in the pillars that some nodes have been given. It must stay on the master:
// where a pillar fails or is slow, it covers every secret that is written in that revision.
func (c *Assigner) SecretMask(ctx context.Context, nodes ...*storepb.Node) value.Mask {
	ctx, cancel := context.WithTimeout(ctx, secretsPatience)
	defer cancel()
	var mu sync.Mutex
	texts, unread := map[string]bool{}, map[uint64]*storepb.Desired{}
	var workers sync.WaitGroup
	for share := range slices.Chunk(nodes, len(nodes)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			for _, node := range share {
				for _, source := range sourcesOf(node) {
					found, err := c.secretsOf(ctx, node, source)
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
		all = append(all, c.writtenIn(source)...)
	}
	secrets := value.NewList()
	for _, text := range all {
		secrets.Items = append(secrets.Items, value.NewSecret(text))
	}
	return value.MaskOf(secrets)
}

// sourcesOf lists the revisions, with their --set values, from which a node may have files.
func sourcesOf(node *storepb.Node) (sources []*storepb.Desired) {
	all := []*storepb.Desired{node.GetDesired(), node.GetBegun()}
	for _, hotfix := range node.GetHotfixes() {
		all = append(all, hotfix.Desired)
	}
	for _, source := range all {
		if source != nil && !slices.ContainsFunc(sources, func(listed *storepb.Desired) bool {
			return listed.Revision == source.Revision && slices.Equal(listed.SealedSet, source.SealedSet)
		}) {
			sources = append(sources, source)
		}
	}
	return sources
}

func (c *Assigner) secretsOf(ctx context.Context, node *storepb.Node, source *storepb.Desired) (texts []string, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err = c.evaluate(ctx, func(ctx context.Context) error {
		grains, err := grainsOf(node)
		if err != nil {
			return err
		}
		_, data, err := c.pillarOf(ctx, grains, source, c.keys())
		if err == nil {
			texts = value.SecretTexts(data)
		}
		return err
	})
	return texts, err
}

// tagged matches a value of one line that is marked with !secret.
var tagged = regexp.MustCompile(`!secret +(?:"([^"\n]+)"|'([^'\n]+)'|([^\s|>][^\r\n]*?)(?: +#.*)?\s*(?m:$))`)

// writtenIn finds the secrets in the text of a source's pillar files and --set values, and runs no template.
// What is lost or damaged cannot be known, and is passed over.
func (c *Assigner) writtenIn(source *storepb.Desired) (texts []string) {
	written, _ := c.openSet(source.SealedSet)
	if l, err := c.load(source.Revision); err == nil {
		for _, file := range pillarFiles(l.tree) {
			data, _ := file.Read()
			written = append(written, string(data))
		}
	}
	keys := c.keys()
	for _, text := range written {
		for _, match := range tagged.FindAllStringSubmatch(text, -1) {
			texts = append(texts, match[1]+match[2]+match[3])
		}
		for _, found := range secret.Find("", text) {
			if ciphertext, err := secret.Parse(found.Text); err == nil {
				if plain, err := keys.Decrypt(ciphertext); err == nil {
					texts = append(texts, plain)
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

// SealExec returns an exec as it is stored: if its arguments hold a secret they are masked, and the true ones sealed.
func (c *Assigner) SealExec(exec *pb.Exec, mask value.Mask) (*pb.Exec, error) {
	stored := proto.CloneOf(exec)
	stored.SealedArgv = nil
	for i, arg := range exec.Argv {
		stored.Argv[i] = wire.Text(mask.Text(arg))
	}
	if slices.Equal(stored.Argv, exec.Argv) {
		return stored, nil
	}
	data, err := proto.Marshal(&pb.Names{Names: exec.Argv})
	stored.SealedArgv = c.seal.Seal(argvPurpose, data)
	return stored, err
}

// OpenExec is the inverse of SealExec.
func (c *Assigner) OpenExec(stored *pb.Exec) (*pb.Exec, error) {
	if len(stored.GetSealedArgv()) == 0 {
		return stored, nil
	}
	data, err := c.seal.Open(argvPurpose, stored.SealedArgv)
	if err != nil {
		return nil, err
	}
	var argv pb.Names
	err = proto.Unmarshal(data, &argv)
	exec := proto.CloneOf(stored)
	exec.Argv, exec.SealedArgv = argv.Names, nil
	return exec, err
}
