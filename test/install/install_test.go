//go:build install

// Package install tests what users get from the archive and from `make install`, outside the checkout.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"kmaster/test/harness"
)

func TestArchive(t *testing.T) {
	dist, prefix := t.TempDir(), t.TempDir()
	sh(t, project(t), `make dist DIST="$1" PLATFORMS="$2" FORMATS=tar VERSION=1.2.3`, dist, runtime.GOOS+"/"+runtime.GOARCH)
	sh(t, dist, `sha256sum --check SHA256SUMS; tar -xzf kmaster-1.2.3-*.tar.gz --strip-components=1 -C "$1"`, prefix)

	checkInstalled(t, prefix, "/usr/local/bin/NAME", "1.2.3")
	checkPages(t, prefix)
	for _, mistake := range []string{"VERSION=v1.2.3", "FORMATS=zip"} {
		name, _, _ := strings.Cut(mistake, "=")
		contains(t, sh(t, project(t), `! make -s dist DIST="$1" FORMATS=tar "$2" 2>&1`, dist, mistake), name+" ")
	}
	for program, module := range map[string]string{"kmaster": "github.com/hashicorp/raft v", "kminion": "google.golang.org/grpc v"} {
		contains(t, read(t, prefix, "share/doc", program, "CHANGELOG.md"), "# Changelog")
		contains(t, read(t, prefix, "share/doc", program, "third-party-licences.txt"), "== Go go1.", "== "+module, "Apache License")
	}
	runFleet(t, prefix)
}

func TestCloneAndMakeInstall(t *testing.T) {
	work := t.TempDir()
	clone, prefix := filepath.Join(work, "clone"), filepath.Join(work, "my programs")
	// The origin has the files as they are now, committed or not.
	sh(t, work, `git init -q origin; cd origin; git --work-tree="$1" add -A
		git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -q -m snapshot`, project(t))
	sh(t, work, `git clone -q "file://$PWD/origin" clone; make -C clone install PREFIX="$1"`, prefix)
	version := sh(t, clone, `echo "+$(git rev-list --count HEAD).g$(git rev-parse --short HEAD)"`)
	if left := sh(t, clone, `git status --porcelain --ignored`); left != "" {
		t.Errorf("make install left in the clone:\n%s", left)
	}

	// A source archive, for a distribution's packager.
	sh(t, clone, `rm -rf .git; make install DESTDIR="$1/staged" PREFIX=/opt/k/`, work)
	checkInstalled(t, work+"/staged/opt/k", "/opt/k/bin/NAME", "0.1.0")
	contains(t, sh(t, clone, `! make install PREFIX='~/.local' 2>&1`), "must be an absolute path")

	sh(t, work, `rm -rf clone`)
	checkInstalled(t, prefix, `"`+prefix+`/bin/NAME"`, version)
	runFleet(t, prefix)
}

// checkInstalled takes the path by which units name a program, with NAME for its name, and the end of the version.
func checkInstalled(t *testing.T, prefix, execStart, version string) {
	t.Helper()
	for _, program := range []string{"kmaster", "kminion"} {
		contains(t, sh(t, prefix, `"bin/$1" --version`, program)+"\n", version+"\n")
		contains(t, read(t, prefix, "lib/systemd/system", program+".service"), "\nExecStart="+strings.Replace(execStart, "NAME", program, 1)+" ")
		contains(t, read(t, prefix, "share", program, program+".yaml"), "data-dir: /var/lib/"+program)
		contains(t, read(t, prefix, "share/man/man1", program+".1"), version)
		for shell, path := range map[string]string{
			"bash": "bash-completion/completions/" + program,
			"zsh":  "zsh/site-functions/_" + program,
			"fish": "fish/vendor_completions.d/" + program + ".fish",
		} {
			if strings.TrimSpace(read(t, prefix, "share", path)) != sh(t, prefix, `"bin/$1" completion "$2"`, program, shell) {
				t.Errorf("%s is not what `%s completion %s` prints", path, program, shell)
			}
		}
	}
	contains(t, read(t, prefix, "lib/sysusers.d/kmaster.conf"), "u kmaster ")
}

// checkPages renders every page, and looks in it for each line of the command's help.
func checkPages(t *testing.T, prefix string) {
	t.Helper()
	pages, err := filepath.Glob(prefix + "/share/man/man1/*.1")
	if err != nil || len(pages) < 40 {
		t.Fatalf("%d pages, %v", len(pages), err)
	}
	// Headings and the pointers to other help are not in a page, and backquotes there are bold type.
	helpOnly := regexp.MustCompile(`(?m)^(Usage:(\n  .*)*|Aliases:\n.*|[A-Z][\w ,]*:|Use ".*|  help .*)$`)
	squeeze := strings.NewReplacer(" ", "", "\t", "", "\n", "", "`", "").Replace
	for _, page := range pages {
		command := strings.Replace(strings.ReplaceAll(strings.TrimSuffix(filepath.Base(page), ".1"), "-", " "), "cloud init", "cloud-init", 1)
		shown := sh(t, prefix, `LC_ALL=C.UTF-8 MANWIDTH=200 man --no-hyphenation --warnings -l "$1" 2>warnings; ! grep . warnings`, page)
		for line := range strings.Lines(helpOnly.ReplaceAllString(sh(t, prefix, `bin/`+command+` --help`), "")) {
			if !strings.Contains(squeeze(shown), squeeze(line)) {
				t.Errorf("%s lacks %q", filepath.Base(page), line)
			}
		}
	}
}

// runFleet has the demo run `kmaster init`, `serve`, staged minions and `apply` in a temporary folder, and check them.
func runFleet(t *testing.T, prefix string) {
	t.Helper()
	contains(t, sh(t, prefix, `BIN=$PWD/bin "$1/test/demo/run"`, project(t)), "All checks passed")
}

func project(t *testing.T) string {
	t.Helper()
	root, err := harness.ModuleRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func sh(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", "unset MAKEFLAGS; " + script, "sh"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", script, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}
