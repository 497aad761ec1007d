package source

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"kmaster/minion/host"
)

// Where distributions keep the CAs that they trust. Only the first bundle that exists counts.
var (
	caBundles = []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/tls/cacert.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	}
	caFolders = "/etc/ssl/certs:/etc/pki/tls/certs"
)

func caPlaces() (bundle string, folders []string) {
	bundle = os.Getenv("SSL_CERT_FILE")
	for _, name := range caBundles {
		if _, err := os.Stat(name); err == nil && bundle == "" {
			bundle = name
		}
	}
	return bundle, filepath.SplitList(cmp.Or(os.Getenv("SSL_CERT_DIR"), caFolders))
}

var roots struct {
	sync.Mutex
	stamp string
	pool  *x509.CertPool
}

// SystemRoots returns the CAs that the system trusts now; Go's own pool is read once in the life of a process.
// The result is shared, and must not be changed.
func SystemRoots() *x509.CertPool {
	bundle, folders := caPlaces()
	names := []string{bundle}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // no system has all of them
		for _, entry := range entries {
			names = append(names, filepath.Join(folder, entry.Name()))
		}
	}
	var stamp strings.Builder
	var regular []string
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			fmt.Fprintln(&stamp, name, info.Size(), info.ModTime().UnixNano())
			regular = append(regular, name)
		}
	}
	roots.Lock()
	defer roots.Unlock()
	if roots.pool == nil || roots.stamp != stamp.String() {
		roots.stamp, roots.pool = stamp.String(), x509.NewCertPool()
		for _, name := range regular {
			if data, err := os.ReadFile(name); err == nil {
				roots.pool.AppendCertsFromPEM(data)
			}
		}
	}
	return roots.pool
}

// pendingCAs returns the certificates that earlier states of this run install, and that are not on disk yet.
func pendingCAs(view host.View) (pem string) {
	if view.Staged() {
		return ""
	}
	bundle, folders := caPlaces()
	names := []string{bundle}
	for _, folder := range folders {
		if view.Pending(folder) {
			entries, _ := view.ReadDir(folder) // what cannot be read is not trusted
			for _, entry := range entries {
				names = append(names, filepath.Join(folder, entry))
			}
		}
	}
	for _, name := range names {
		if name != "" && view.Pending(name) {
			text, _ := view.ReadFile(name) // likewise
			pem += text + "\n"
		}
	}
	return pem
}
