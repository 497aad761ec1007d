package pkgrepo

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/modules/pkg"
	"kmaster/minion/state"
)

const trustedFolder = "/etc/apt/trusted.gpg.d"

// tryFirst has apt fetch the wanted repository alone before any file is written, so that a wrong address or key
// leaves the node as it was. A dry run asks at once, and returns why it cannot know whether the apply will succeed.
func tryFirst(ctx context.Context, env *state.Env, wanted entry, key keyFile) (unsure string) {
	if env.DryRun && !env.Drift {
		if err := try(ctx, env.Host.View, wanted, key); err != nil {
			unsure = "apt cannot use the repository yet: " + err.Error()
		}
	}
	env.Host.Act(host.Action{Harmless: true, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		if err := try(ctx, live.View, wanted, key); err != nil {
			return host.Outcome{Unchanged: true}, fmt.Errorf("apt cannot use the repository, so nothing is changed; refresh: False configures it untried: %w", err)
		}
		return host.Outcome{Unchanged: true}, nil
	}})
	return unsure
}

func try(ctx context.Context, view host.View, wanted entry, key keyFile) error {
	t, err := pkg.NewTrial()
	if err != nil {
		return err
	}
	defer t.Close()
	if err := copyKeys(t, view, &wanted, key); err != nil {
		return err
	}
	name, lines := "sources/wanted.list", []string{wanted.String()}
	if !wanted.readsBack() {
		name = "sources/wanted.sources"
		if lines, err = (stanza{}).rewrite([]entry{wanted}); err != nil {
			return err
		}
	}
	t.Set("Dir::Etc::SourceList", "/dev/null")
	t.Set("Dir::Etc::SourceParts", t.Path("sources"))
	if err := t.Write(name, strings.Join(lines, "\n")+"\n", 0o600); err != nil {
		return err
	}
	err = t.Update(ctx, view)
	if err != nil {
		return errors.New(withoutCredentials(err.Error()))
	}
	return nil
}

// copyKeys gives the trial the keyrings as they will be. A missing one is left for apt to complain of.
func copyKeys(t *pkg.Trial, view host.View, wanted *entry, key keyFile) error {
	place := func(from, name string) error {
		if from == key.path {
			return t.Write(name, key.text, 0o644)
		}
		info, err := view.Stat(from)
		if err != nil {
			return err
		}
		text, err := view.ReadFile(from)
		if err != nil {
			return err
		}
		return t.Write(name, text, info.Mode.Perm())
	}
	if signedBy := wanted.option("signed-by"); signedBy != "" {
		signers := strings.Split(signedBy, ",")
		for i, signer := range signers {
			if name := fmt.Sprint("keys/", i, path.Ext(signer)); path.IsAbs(signer) && place(signer, name) == nil {
				signers[i] = t.Path(name)
			}
		}
		wanted.setOption("signed-by", strings.Join(signers, ","))
		return nil
	}
	names, _ := view.ReadDir(trustedFolder)
	if key.path != "" {
		names = append(slices.Clone(names), path.Base(key.path))
	}
	for _, name := range names {
		if ext := path.Ext(name); ext == ".gpg" || ext == ".asc" {
			if err := place(path.Join(trustedFolder, name), "keys/"+name); err != nil && !host.IsMissing(err) {
				return err
			}
			t.Set("Dir::Etc::TrustedParts", t.Path("keys"))
		}
	}
	return nil
}
