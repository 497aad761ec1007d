package host

// recentFile is the regular file that a draft last found, at a path without links. A plan asks about its file
// several times in a row, and one answer does for them all. It is dropped by any step, and by any program that runs.
type recentFile struct {
	draft fileSystem
	path  string
	info  Info
}

// remember keeps a lookup if the view is a draft's. Other views last for long, and may wait for a file to change.
func (v View) remember(path string, info Info) {
	if own, ok := v.files.(*layer); ok && own != &v.host.pending && info.IsFile() {
		v.host.pending.recent = recentFile{v.files, path, info}
	}
}

// dropRecent reaches the host's own layer, also from a draft's.
func (l *layer) dropRecent() {
	if below, ok := l.below.(*layer); ok {
		l = below
	}
	l.recent = recentFile{}
}
