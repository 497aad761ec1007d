package pkg

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"kmaster/minion/host"
)

// saveFiles writes the targets that are files to a folder, and returns their absolute paths by name.
func saveFiles(folder, extension string, targets []target) (map[string]string, error) {
	paths := map[string]string{}
	for i, goal := range targets {
		if goal.file == nil {
			continue
		}
		name, err := filepath.Abs(filepath.Join(folder, fmt.Sprint(i, extension)))
		if err == nil {
			err = save(name, *goal.file)
		}
		if err != nil {
			return nil, err
		}
		paths[goal.name] = name
	}
	return paths, nil
}

func save(name string, content host.Content) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = content.WriteTo(file)
	return errors.Join(err, file.Close())
}
