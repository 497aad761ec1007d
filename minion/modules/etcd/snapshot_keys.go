package etcd

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
)

// encryptedValue is how the API server starts a value that it has encrypted, with the name of the key.
var encryptedValue = regexp.MustCompile(`k8s:enc:\w{1,16}:v\d:([\w.-]{1,128}):`)

const (
	maxKeyNames = 100
	scanSize    = 1 << 20
	overlap     = 256 // more than a match of encryptedValue
)

// keyNames returns the keys that a snapshot's values name. It reads the bytes, and so finds some that only look like one.
func keyNames(snapshot io.Reader) ([]string, error) {
	names := map[string]bool{}
	reader := bufio.NewReaderSize(snapshot, scanSize)
	for {
		part, err := reader.Peek(scanSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for _, match := range encryptedValue.FindAllSubmatch(part, -1) {
			if len(names) < maxKeyNames {
				names[string(match[1])] = true
			}
		}
		if len(part) < scanSize {
			return slices.Sorted(maps.Keys(names)), nil
		}
		if _, err := reader.Discard(scanSize - overlap); err != nil {
			return nil, err
		}
	}
}

// checkKeys refuses a snapshot of which the API server could decrypt nothing. A node that has no configuration cannot tell.
func checkKeys(snapshot, configFile string) error {
	config, err := os.ReadFile(configFile)
	if err != nil {
		return unlessMissing(err)
	}
	file, err := os.Open(snapshot)
	if err != nil {
		return err
	}
	defer file.Close()
	names, err := keyNames(file)
	if err != nil || len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return bytes.Contains(config, []byte(name)) }) {
		return err
	}
	return fmt.Errorf("the Secrets in %s are encrypted with %s, which %s lacks; it may be of another cluster", snapshot, listOf(names), configFile)
}
