package tree

// Mapped returns files with each one passed through change as it is looked up.
func Mapped(files Files, change func(File) File) Files { return mapped{files, change} }

type mapped struct {
	files  Files
	change func(File) File
}

func (m mapped) Ignored() []string { return Ignored(m.files) }

func (m mapped) File(path string) (File, error) {
	file, err := m.files.File(path)
	if err != nil {
		return file, err
	}
	return m.change(file), nil
}

func (m mapped) Under(dir string) ([]File, error) {
	files, err := m.files.Under(dir)
	changed := make([]File, len(files))
	for i, file := range files {
		changed[i] = m.change(file)
	}
	return changed, err
}
