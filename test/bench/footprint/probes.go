package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// figures are the numbers in lines of the form "name number ...", as in /proc and in Prometheus's text.
type figures map[string]float64

func parseFigures(text []byte) figures {
	found := figures{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			if number, err := strconv.ParseFloat(fields[1], 64); err == nil {
				name, _, _ := strings.Cut(strings.TrimSuffix(fields[0], ":"), "{")
				found[name] += number // over all labels
			}
		}
	}
	return found
}

func (f figures) require(names ...string) error {
	for _, name := range names {
		if _, ok := f[name]; !ok {
			return fmt.Errorf("the figure %s is missing", name)
		}
	}
	return nil
}

// memory is in bytes. What is not anonymous is mapped from the program's file or the Raft log, and the kernel can drop it.
type memory struct{ rss, pss, anonymous int64 }

func memoryOf(process *exec.Cmd) (memory, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", process.Process.Pid))
	if err != nil {
		return memory{}, err
	}
	kib := parseFigures(text)
	return memory{int64(kib["Rss"]) << 10, int64(kib["Pss"]) << 10, int64(kib["Anonymous"]) << 10}, kib.require("Rss", "Pss", "Anonymous")
}

// scrape returns the master's metrics, among which must be the named ones.
func (c *cluster) scrape(names ...string) (figures, error) {
	response, err := http.Get("http://" + c.metrics + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	metrics := parseFigures(text)
	return metrics, errors.Join(err, metrics.require(names...))
}

// diskUse returns the bytes of the blocks of all files in a folder that is in use.
func diskUse(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			total += info.Sys().(*syscall.Stat_t).Blocks * 512
		} else if path != dir && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return total, err
}
