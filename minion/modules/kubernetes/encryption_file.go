package kubernetes

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/minion/host"
)

// encryptionFile is an API server's EncryptionConfiguration. The server reads Secrets with any of its keys, and in the clear.
type encryptionFile struct {
	keys   map[string][]byte // by name
	writer string            // the key to write with; empty for the clear
	etcd   etcdAccess        // in a comment, for the functions that work on the Secrets
}

const etcdComment = "# etcd: "

var errForeignProvider = errors.New("it has a provider other than secretbox, so kmaster has not written it")

// readEncryptionFile returns no keys for a file that is missing, or too damaged for a server to start with.
func readEncryptionFile(view host.View, name string) (encryptionFile, error) {
	file := encryptionFile{keys: map[string][]byte{}}
	text, err := view.ReadFile(name)
	if host.IsMissing(err) {
		return file, nil
	} else if err != nil {
		return file, err
	}
	for line := range strings.Lines(text) {
		if access, found := strings.CutPrefix(line, etcdComment); found {
			_ = json.Unmarshal([]byte(access), &file.etcd) // openEncryption refuses a file without it
		}
	}
	var config struct {
		Resources []struct {
			Providers []map[string]struct {
				Keys []struct{ Name, Secret string }
			}
		}
	}
	_ = yaml.Unmarshal([]byte(text), &config) // its message could quote a key
	for _, resource := range config.Resources {
		for position, provider := range resource.Providers {
			for kind, settings := range provider {
				if kind != "secretbox" && kind != "identity" {
					return file, fmt.Errorf("%s: %w", name, errForeignProvider)
				}
				for i, key := range settings.Keys {
					file.keys[key.Name], _ = base64.StdEncoding.DecodeString(key.Secret) // a damaged one matches no fingerprint
					if position == 0 && i == 0 {
						file.writer = key.Name
					}
				}
			}
		}
	}
	return file, nil
}

// openEncryption returns the file that the state has written, and a client of its server's etcd.
func openEncryption(view host.View, name string) (encryptionFile, *etcdClient, error) {
	file, err := readEncryptionFile(view, name)
	if err != nil {
		return file, nil, err
	} else if len(file.keys) == 0 || file.etcd.Servers == "" {
		return file, nil, fmt.Errorf("%s is missing or damaged: apply a tree that has the state kubernetes.encryption_config", name)
	}
	etcd, err := file.etcd.open(view)
	return file, etcd, err
}

// text lists the keys that only read by name, so that it changes only if what the server can do changes.
func (f encryptionFile) text() string {
	names := slices.Sorted(maps.Keys(f.keys))
	if at := slices.Index(names, f.writer); at >= 0 {
		names = slices.Insert(slices.Delete(names, at, at+1), 0, f.writer)
	}
	var secretbox strings.Builder
	secretbox.WriteString("      - secretbox:\n          keys:\n")
	for _, name := range names {
		fmt.Fprintf(&secretbox, "            - name: %s\n              secret: %s\n", name, base64.StdEncoding.EncodeToString(f.keys[name]))
	}
	providers := []string{secretbox.String(), "      - identity: {}\n"}
	if f.writer == "" {
		slices.Reverse(providers)
	}
	access, _ := json.Marshal(f.etcd) // texts always encode
	return `# Written by kmaster. The first provider writes, with its first key. All of them read.
` + etcdComment + string(access) + `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
` + strings.Join(providers, "")
}

// storedPrefix starts what the server stores.
func (f encryptionFile) storedPrefix() string { return "k8s:enc:secretbox:v1:" + f.writer + ":" }
