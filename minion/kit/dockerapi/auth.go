package dockerapi

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// AuthFor returns the Request.Auth for an image, from what docker login has stored; or "".
func AuthFor(image string) (string, error) {
	name := filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(cmp.Or(os.Getenv("HOME"), "/root"), ".docker")), "config.json")
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var config struct {
		Auths map[string]struct{ Auth, IdentityToken string }
	}
	if json.Unmarshal(data, &config) != nil {
		return "", fmt.Errorf("%s is not valid JSON", name)
	}
	registry, _, named := strings.Cut(image, "/")
	if !named || registry == "docker.io" || !strings.ContainsAny(registry, ".:") && registry != "localhost" {
		registry = "index.docker.io"
	}
	for server, entry := range config.Auths {
		if host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/"); host != registry {
			continue
		}
		pair, _ := base64.StdEncoding.DecodeString(entry.Auth) // the registry refuses what is damaged
		user, password, _ := strings.Cut(string(pair), ":")
		data, err = json.Marshal(map[string]string{"username": user, "password": password, "identitytoken": entry.IdentityToken, "serveraddress": server})
		return base64.URLEncoding.EncodeToString(data), err
	}
	return "", nil
}
