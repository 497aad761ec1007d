package pkgrepo

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

const (
	rpmKeys = "/etc/pki/rpm-gpg"
	// redirectPatience bounds the look at a URL that only dnf may be able to reach.
	redirectPatience = 10 * time.Second
)

func (m *managed) gpgKeys() []string {
	return strings.Fields(strings.ReplaceAll(settingText(m.settings.Get("gpgkey")), ",", " "))
}

// checkedKey returns the file to put in the place of gpgkey, if the state says how to check the key. dnf itself
// would import whatever the URL gave it.
func (m *managed) checkedKey(ctx context.Context, env *state.Env) (keyFile, error) {
	if m.KeyHash == "" && len(m.KeyID) == 0 {
		return keyFile{}, nil
	}
	addresses := m.gpgKeys()
	if len(addresses) != 1 || strings.Contains(addresses[0], "$") {
		return keyFile{}, arguments.Invalid("gpgkey", "key_hash and keyid need one URL here, with no variable such as $releasever")
	}
	target := path.Join(rpmKeys, "kmaster-"+m.Name+".asc")
	text, err := m.keyAt(ctx, env, "gpgkey", addresses[0], target, false)
	return keyFile{target, text}, err
}

// refusePlainKeys fails if dnf would trust a key that comes unencrypted. Only a change is worth a look for redirects.
func (m *managed) refusePlainKeys(ctx context.Context, env *state.Env, changing bool) error {
	flag := func(key string) string { return meaning(settingText(m.settings.Get(key))) }
	if m.AllowInsecureKey || (flag("gpgcheck") == "0" && flag("repo_gpgcheck") != "1") {
		return nil
	}
	if slices.ContainsFunc(m.gpgKeys(), isPlain) {
		return insecure("gpgkey")
	}
	ctx, cancel := context.WithTimeout(ctx, redirectPatience)
	defer cancel()
	for _, address := range m.gpgKeys() {
		if changing && isOnWeb(address) && !strings.Contains(address, "$") {
			// Any other failure is left to dnf, which may have a proxy or a client certificate.
			if _, plain, err := download(ctx, env, address, ""); err == nil && plain {
				return insecure("gpgkey")
			}
		}
	}
	return nil
}
