// Package tree finds a tree's files, wherever they are kept: in folders, in a revision or in memory.
package tree

import (
	"io"
	"io/fs"
)

// File is one regular file of a tree.
type File struct {
	Path   string      // slash-separated and relative to its root, as after salt://
	Origin string      // what messages call it, such as states/etcd/init.sls
	Size   int64       // in bytes
	Mode   fs.FileMode // permission bits
	Hash   string      // hex SHA-256, or empty where it is not known without reading the file
	Open   func() (io.ReadCloser, error)
	// Withheld is why this node may not have the file. Only Under returns such a file; File returns this error.
	Withheld error
}

// Files is a read-only set of files. It is safe for concurrent use.
type Files interface {
	// File returns the file at path, or an error that wraps fs.ErrNotExist if there is none.
	File(path string) (File, error)
	// Under returns the files at any depth below dir, sorted by path; "" is the root.
	Under(dir string) ([]File, error)
}

// Tree is everything that an operator keeps in git.
type Tree struct {
	States     Files
	Pillar     Files // a folder with top.sls; empty if there is none
	PillarData *File // one YAML or JSON file that is the whole pillar, in place of Pillar
	TopYAML    *File // top.sls.yaml, if there is one; unless it has targets, the top file is top.sls in States

	GitMissing      bool // States lie in a checkout and there is no git to ask, so they hold what it would ignore
	PillarLeftOut   bool // the working directory has a pillar, but Options.States made it play no part
	SettingsLeftOut bool // likewise its top.sls.yaml, though the states have Salt's top file and no settings
}
