package enrol

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"kmaster/cmd/kmaster/internal/userdata"
)

const maxProgram = 256 << 20

// architectures has Go's name for each machine that uname calls otherwise.
var architectures = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv6l": "arm", "armv7l": "arm", "armv8l": "arm", "loongarch64": "loong64",
}

// program is a kminion to send to a host, or for it to download. The zero value installs nothing.
type program struct {
	content     []byte
	url, sha256 string
}

// Programs are the builds of kminion that hosts can get.
type Programs struct {
	byArchitecture map[string]program
	download       program // for any other architecture
}

// DownloadedProgram has every host fetch the same file.
func DownloadedProgram(download userdata.Download) Programs {
	return Programs{download: program{url: download.URL(), sha256: download.SHA256()}}
}

// ReadPrograms reads programs and release archives. With none, it takes the kminion beside this program or on the PATH.
func ReadPrograms(paths []string) (Programs, error) {
	p := Programs{byArchitecture: map[string]program{}}
	for _, path := range paths {
		if err := p.add(path); err != nil {
			return p, fmt.Errorf("--minion %s: %w", path, err)
		}
	}
	if len(paths) > 0 {
		return p, nil
	}
	if self, err := os.Executable(); err == nil && p.add(filepath.Join(filepath.Dir(self), "kminion")) == nil {
		return p, nil
	}
	if path, err := exec.LookPath("kminion"); err == nil {
		_ = p.add(path) // a host that needs one says so
	}
	return p, nil
}

func (p Programs) add(path string) error {
	content, err := readProgram(path)
	if err != nil {
		return err
	}
	info, err := buildinfo.Read(bytes.NewReader(content))
	if err != nil || !strings.HasSuffix(info.Path, "/kminion") {
		return errors.New("this is neither the program kminion nor a release's .tar.gz")
	}
	built := map[string]string{}
	for _, setting := range info.Settings {
		built[setting.Key] = setting.Value
	}
	if built["GOOS"] != "linux" {
		return fmt.Errorf("this kminion is for %s, not Linux", built["GOOS"])
	}
	if _, twice := p.byArchitecture[built["GOARCH"]]; twice {
		return fmt.Errorf("an earlier --minion is for %s too", built["GOARCH"])
	}
	p.byArchitecture[built["GOARCH"]] = program{content: content, sha256: fmt.Sprintf("%x", sha256.Sum256(content))}
	return nil
}

func readProgram(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	var source io.Reader = file
	if strings.HasSuffix(path, ".tar.gz") {
		if source, err = programInArchive(file); err != nil {
			return nil, err
		}
	}
	content, err := io.ReadAll(io.LimitReader(source, maxProgram+1))
	if len(content) > maxProgram {
		return nil, fmt.Errorf("past the size limit of %d MiB", maxProgram>>20)
	}
	return content, err
}

func programInArchive(file io.Reader) (io.Reader, error) {
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	for archive := tar.NewReader(unpacked); ; {
		switch entry, err := archive.Next(); {
		case errors.Is(err, io.EOF):
			return nil, errors.New("this archive has no bin/kminion")
		case err != nil:
			return nil, err
		case strings.HasSuffix("/"+entry.Name, "/bin/kminion"):
			return archive, nil
		}
	}
}

func architectureOf(machine string) string { return cmp.Or(architectures[machine], machine) }

func (p Programs) pick(architecture string) (program, error) {
	if found, ok := p.byArchitecture[architecture]; ok {
		return found, nil
	} else if p.download.url != "" {
		return p.download, nil
	}
	return program{}, fmt.Errorf("there is no kminion for linux/%s: give that program, or its release archive, with --minion", architecture)
}
