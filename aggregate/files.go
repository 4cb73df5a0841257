package aggregate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"iotrace/aggregate/profile"
)

// profileFiles lists the files that path stands for: itself, or those in a
// folder that are named *.iotrace and are not hidden, as temporary files are.
func profileFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		// Opening a FIFO that nobody writes would never return.
		plain := entry.Type()&^fs.ModeSymlink == 0
		if plain && strings.HasSuffix(name, profile.Extension) && !strings.HasPrefix(name, ".") {
			files = append(files, strings.TrimRight(path, "/")+string(filepath.Separator)+name)
		}
	}
	return files, nil
}

func unreadable(path string, err error) error {
	return fmt.Errorf("%q: %w; give a profile that you can read, or a folder of them", path, errors.Unwrap(err))
}
