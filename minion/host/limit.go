package host

import "context"

// Limit has reads of the large files that a draft writes end with ctx. They may be hashed before they are accepted.
func (d *Draft) Limit(ctx context.Context) {
	for i, step := range d.steps {
		write, ok := step.(WriteFile)
		if !ok || write.Content.Size < maxGroupBytes {
			continue
		}
		d.steps[i] = d.host.limited(ctx, write)
		if n, _ := d.proposed.find(write.Path); n != nil && n.replaced {
			n.content = d.host.limited(ctx, WriteFile{Content: n.content}).(WriteFile).Content
		}
	}
}
