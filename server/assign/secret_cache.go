package assign

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
)

const (
	// secretCacheSize bounds the bytes that one revision's cache holds. It is emptied when it is full.
	secretCacheSize = 32 << 20
	secretEntrySize = 100
	maskFactor      = 100 // a mask has each secret in a dozen forms, in a tree
)

// secretCache has the secrets in the pillars that were evaluated of one revision, so that masking a node's answer need
// not evaluate its pillar again. Most nodes have the same ones, and share one list.
type secretCache struct {
	mu       sync.Mutex
	byInputs map[[sha256.Size]byte]*pillarSecrets
	lists    map[[sha256.Size]byte]*pillarSecrets // by the hash of their texts
	size     int
}

// pillarSecrets is shared, and never changes.
type pillarSecrets struct {
	texts []string
	mask  func() value.Mask
}

func maskOfTexts(texts []string) value.Mask {
	secrets := value.NewList()
	for _, text := range texts {
		secrets.Items = append(secrets.Items, value.NewSecret(text))
	}
	return value.MaskOf(secrets)
}

type secretCacheKey struct{}

func (l *parsedRevision) secretCache() *secretCache {
	cache, _ := render.Memo(l.cache, secretCacheKey{}, 0, func() (*secretCache, error) { return &secretCache{}, nil }) // it cannot fail
	return cache
}

// pillarInputs returns a hash of all that a pillar depends on, besides its revision.
func pillarInputs(node *storepb.Node, source *storepb.Desired) (sum [sha256.Size]byte) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %d %q %x ", node.Id, node.Roles, node.Provider, node.Number, node.Addresses, source.SealedSet)
	hash.Write(node.Grains)
	hash.Sum(sum[:0])
	return sum
}

// keptSecrets returns nil if the pillar has to be evaluated.
func (l *parsedRevision) keptSecrets(node *storepb.Node, source *storepb.Desired) *pillarSecrets {
	c, key := l.secretCache(), pillarInputs(node, source)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byInputs[key]
}

func (l *parsedRevision) keepSecrets(node *storepb.Node, source *storepb.Desired, texts []string) {
	c, key, content := l.secretCache(), pillarInputs(node, source), fmt.Appendf(nil, "%q", texts)
	list := sha256.Sum256(content)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byInputs == nil || c.size > secretCacheSize {
		c.byInputs, c.lists, c.size = map[[sha256.Size]byte]*pillarSecrets{}, map[[sha256.Size]byte]*pillarSecrets{}, 0
	}
	if _, shared := c.lists[list]; !shared {
		c.lists[list] = &pillarSecrets{texts, sync.OnceValue(func() value.Mask { return maskOfTexts(texts) })}
		c.size += maskFactor*len(content) + secretEntrySize
	}
	if _, known := c.byInputs[key]; !known {
		c.size += secretEntrySize
	}
	c.byInputs[key] = c.lists[list]
}
