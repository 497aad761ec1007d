//go:build lab

package modules_test

import (
	"net/http"
	"strings"
	"testing"
)

// pythonPackages writes wheels to /opt/wheels, and a repository whose two commits have the same version.
const pythonPackages = `mkdir -p /opt/wheels /opt/project; cd /opt/project
cat >backend.py <<'PY'
import zipfile
def wheel(folder, name, version, code="", more=""):
    file, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info/"
    with zipfile.ZipFile(f"{folder}/{file}", "w") as z:
        z.writestr(name + ".py", code)
        z.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}")
        z.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        z.writestr(info + "RECORD", "")
    return file
def build_wheel(folder, *_, **__):
    return wheel(folder, "cloned", "1.0", open("text").read())
PY
python3 -Bc 'from backend import wheel
for name, version in ("lib_a", "1.0"), ("lib_a", "2.0"), ("lib_b", "1.0"): wheel("/opt/wheels", name, version)
wheel("/opt/wheels", "app", "1.0", more="Requires-Dist: lib-b\n")'
printf '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n' >pyproject.toml
git init -qb main
for text in one two; do echo "print('$text')" >text; git add .; git -c user.name=t -c user.email=t@t commit -qm $text; done
printf '[global]\nno-index = true\nfind-links = /opt/wheels\n' >/etc/pip.conf`

func TestPip(t *testing.T) {
	n := bootToolNode(t, "pip", "python3-pip python3-venv virtualenv git")
	n.Run(t, pythonPackages)
	const (
		listing     = `ls /home/app/v/lib/*/site-packages | sed -n '/^pip-/d; s/.dist-info//p'`
		inIt        = ", bin_env: /home/app/v, user: app]}"
		environment = "v: {virtualenv.managed: [name: /home/app/v, user: app, runas: app, requirements: 'salt://r/all.txt']}"
	)
	n.WriteFile(t, "/root/states/r/all.txt", "app\n-r pins.txt\n", 0o600)
	n.WriteFile(t, "/root/states/r/pins.txt", "lib-a==1.0\nnone; python_version < '3'\n", 0o600)
	n.Converges(t, environment, "changed", listing+"; stat -c %U /home/app/v", "app-1.0 lib_a-1.0 lib_b-1.0 app")
	n.Converges(t, "x: {pip.removed: [name: lib-b"+inIt, "changed", listing, "app-1.0 lib_a-1.0")
	n.Converges(t, environment, "changed", listing, "app-1.0 lib_a-1.0 lib_b-1.0")
	n.gives(t, "pip.list_upgrades('/home/app/v')", "{'lib_a': '2.0 [wheel]'}")
	n.Converges(t, "x: {pip.installed: [name: lib-a, upgrade: True"+inIt, "unknown", listing, "app-1.0 lib_a-2.0 lib_b-1.0")
	n.Converges(t, "x: {pip.installed: [name: lib-a<2, bin_env: /home/app/v/bin/pip, user: app]}", "changed", listing, "app-1.0 lib_a-1.0 lib_b-1.0")
	n.Converges(t, "x: {pip.uptodate: [name: all"+inIt, "unknown", listing, "app-1.0 lib_a-2.0 lib_b-1.0")
	for _, c := range [][2]string{{"main~", "one"}, {"main", "two"}} {
		commit := n.Run(t, "git -C /opt/project rev-parse "+c[0])
		n.Converges(t, "x: {pip.installed: [name: 'git+file:///opt/project@"+commit+"', bin_env: /home/app/v]}", "changed", "/home/app/v/bin/python -Bm cloned", c[1])
	}
	n.fails(t, "lib-b: pip.installed", "externally-managed-environment")
	n.Converges(t, "lib-b: {pip.installed: [extra_args: [--break-system-packages]]}", "changed", "python3 -Bc 'import lib_b; print(1)'", "1")
	n.Converges(t, "lib-a==1.0: {pip.installed: [target: /opt/target]}", "changed", "ls /opt/target/*.py", "/opt/target/lib_a.py")
	index := strings.Replace(n.lab.Serve(t, http.NotFoundHandler()), "//", "//me:s3cret@", 1)
	n.fails(t, "x: {pip.installed: [name: none, env_vars: {PIP_NO_INDEX: 0}, index_url: '"+index+"'"+inIt, "No matching distribution")
	n.Converges(t, "/opt/v: {virtualenv.managed: [venv_bin: venv]}\nlib-b: {pip.installed: [bin_env: /opt/v]}", "changed unknown", "/opt/v/bin/pip freeze", "lib_b==1.0")
}
