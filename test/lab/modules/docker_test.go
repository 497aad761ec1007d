//go:build lab

package modules_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

const webContainer = `
image: {docker_image.present: [name: localhost/web, tag: 1, load: /srv/images/web.tar]}
front: {docker_network.present: [subnet: 172.30.0.0/24, labels: [tier=front]]}
web:
  docker_container.running:
    - image: localhost/web:1
    - shutdown_timeout: 0
    - hostname: www
    - environment: [{PASSWORD: first-secret}, PORT=8080]
    - port_bindings: ['127.0.0.1:8081:8080']
    - binds: /etc/hostname:/etc/host:ro
    - restart_policy: unless-stopped
    - cap_add: NET_ADMIN
    - extra_hosts: {db: 10.0.0.9}
    - ulimits: nofile=512:1024
    - log_driver: json-file
    - log_opt: [max-size=1m]
    - healthcheck: {test: 'true', interval: 30000000000}
    - networks: [{front: [ipv4_address: 172.30.0.9, aliases: [www]]}]
`

func TestDocker(t *testing.T) {
	l := lab.New(t)
	n := bootWatchedNode(t, l, "iptables docker.io docker-cli", `docker ps -a --format '{{.ID}} {{.Names}} {{.State}} {{.Networks}}'; docker images -q; docker network ls`)
	n.Run(t, `systemctl start docker`)
	const id, page = `docker inspect -f '{{.Id}}' web`, `curl -sS --retry 5 --retry-all-errors 127.0.0.1:8081`
	n.Converges(t, webContainer, "changed changed changed")
	n.prints(t, page+`; docker ps --format '{{.Networks}}'`, "www front")
	n.answers(t, map[string]string{
		"docker.state('web')": "running", "docker.exists('none')": "False", "docker.list_containers(all=True)[0]": "web", "docker.list_tags()[0]": "localhost/web:1",
		"docker.inspect_container('web').Config.Hostname": "www", "docker.networks('front')[0].Labels.tier": "front", "docker.version().Os": "linux",
	})

	t.Run("drift is mended in place", func(t *testing.T) {
		before := n.Run(t, id)
		n.Run(t, `docker network disconnect front web; docker network connect bridge web; docker stop -t 0 web`)
		n.Converges(t, webContainer, "ok ok changed")
		n.prints(t, id+"; "+page, before+" www")
	})
	t.Run("a new setting replaces it, and no value of the environment shows", func(t *testing.T) {
		if text := n.Converges(t, strings.ReplaceAll(webContainer, "first-", "second-"), "ok ok changed"); strings.Contains(text, "-secret") || !strings.Contains(text, "PASSWORD") {
			t.Errorf("got %s", text)
		}
		n.Converges(t, strings.Replace(webContainer, "- hostname: www", "", 1), "ok ok changed")
		n.Converges(t, webContainer, "ok ok changed")
	})
	t.Run("the old one comes back if the new one fails", func(t *testing.T) {
		before := n.Run(t, id)
		for _, bad := range []string{"command: [sh, -c, exit 3]", "command: none", "mem_limit: 1"} {
			n.apply(t, webContainer+"    - "+bad, "", "ok ok failed")
			n.prints(t, id+"; "+page, before+" www")
		}
		n.Run(t, `docker rename web web.kmaster-old; docker stop -t 0 web.kmaster-old; docker create --name web localhost/web:1`) // as a kill leaves it
		n.Converges(t, webContainer, "ok ok changed")
		n.prints(t, id+"; docker ps -a --format '{{.Names}}'", before+" web")
	})
	t.Run("a network is replaced around its containers", func(t *testing.T) {
		n.Converges(t, strings.Replace(webContainer, "tier=front", "tier=edge", 1), "ok changed ok")
		n.fails(t, "front: {docker_network.present: [driver: none]}", "", "docker")
		n.prints(t, page+"; docker network ls -q | wc -l", "www 4")
	})
	t.Run("one that docker run has made is kept", func(t *testing.T) {
		n.Run(t, `docker run -dit --name db -e A=1 -v /srv:/srv localhost/web:1; docker run -d --name app --link db:sql --privileged -u 7 --entrypoint sleep localhost/web:1 999`)
		const both = `
db: {docker_container.running: [image: 'localhost/web:1', interactive: True, tty: True, detach: True, env: {A: 1}, binds: ['/srv:/srv']]}
app: {docker_container.running: [image: 'localhost/web:1', links: 'db:sql', privileged: True, user: 7, entrypoint: sleep, command: 999, shutdown_timeout: 0%s]}`
		n.Converges(t, fmt.Sprintf(both, ""), "ok ok")
		n.changes(t, fmt.Sprintf(both, ", watch: [c]")+"\nc: {test.succeed_with_changes: []}", "ok changed changed")
		n.Converges(t, fmt.Sprintf(both, ""), "ok ok")
		n.Run(t, `docker rm -f db app`)
	})
	t.Run("run", func(t *testing.T) {
		if states, _ := n.apply(t, "once: {docker_container.run: [image: 'localhost/web:1', command: echo hello, auto_remove: True]}", "", "changed"); states[0].Changes["Logs"] != "hello\n" {
			t.Errorf("got %v", states[0].Changes)
		}
		n.fails(t, "once: {docker_container.run: [image: 'localhost/web:1', command: [sh, -c, exit 4], auto_remove: True]}", "", "code 4")
	})
	t.Run("build and pull", func(t *testing.T) {
		n.Run(t, `mkdir /root/b; cd /root/b; printf 'FROM localhost/web:1\nCOPY . /b\n' >Dockerfile; touch a key; echo key >.dockerignore`)
		n.Converges(t, "built: {docker_image.present: [build: /root/b, tag: 2]}", "changed")
		n.prints(t, `docker run --rm built:2 sh -c 'echo /b/*'; docker rmi built:2 >/dev/null`, "/b/Dockerfile /b/a")
		image := serveRegistry(t, l, n) + "/pause"
		n.Converges(t, "pulled: {docker_container.running: [image: '"+image+"']}", "changed")
		n.apply(t, "x: {docker_image.present: [name: '"+image+"', force: True]}", "", "ok")
		n.fails(t, "x: {docker_image.present: [name: '"+image+"', tag: none]}", "", "docker")
		n.Run(t, `docker rm -f pulled; docker rmi "$1"`, image)
	})
	t.Run("removal", func(t *testing.T) {
		n.fails(t, "web: {docker_container.absent: []}", "--dry-run", "force: True")
		n.fails(t, "x: {docker_image.absent: [name: 'localhost/web:1']}", "--dry-run", "the container web has")
		n.Converges(t, `
stop: {docker_container.stopped: [name: web, shutdown_timeout: 0, error_on_absent: False]}
front: {docker_network.absent: []}
web: {docker_container.absent: []}
image: {docker_image.absent: [images: ['localhost/web:1']]}`, "changed changed changed changed")
		n.prints(t, `docker ps -aq; docker images -q; docker network ls -qf name=front`, "")
	})
}

// serveRegistry serves the lab's pause image to a user with a password, and signs the node in.
func serveRegistry(t *testing.T, l *lab.Lab, n watchedNode) string {
	blobs := map[string][]byte{}
	describe := func(name, mediaType string) string {
		data, err := base64.StdEncoding.DecodeString(strings.TrimSpace(n.Run(t, `tar -xOf /srv/images/pause.tar "$1" | base64 -w0`, name)))
		must.Succeed(t, err)
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		blobs[digest] = data
		return fmt.Sprintf(`{"mediaType": "application/vnd.oci.image.%s", "size": %d, "digest": %q}`, mediaType, len(data), digest)
	}
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%s]}`,
		manifestType, describe("config.json", "config.v1+json"), describe("layer.tar", "layer.v1.tar"))
	blobs["v2"], blobs["latest"], blobs[fmt.Sprintf("sha256:%x", sha256.Sum256(manifest))] = []byte("{}"), manifest, manifest
	address := strings.TrimPrefix(l.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", manifestType)
		if _, password, _ := r.BasicAuth(); password != "word" {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if data := blobs[path.Base(r.URL.Path)]; data == nil {
			w.WriteHeader(http.StatusNotFound)
		} else {
			_, _ = w.Write(data)
		}
	})), "http://")
	n.Run(t, `echo "{\"insecure-registries\": [\"$1\"]}" >/etc/docker/daemon.json; systemctl reload docker`, address)
	n.Await(t, `echo word | docker login -u user --password-stdin "$1"`, address)
	return address
}
