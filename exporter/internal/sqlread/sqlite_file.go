package sqlread

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A fileState is a SQLite database as the file system shows it.
type fileState struct {
	// path has no symbolic link in it, since SQLite keeps its log beside the real file.
	path string
	info fs.FileInfo
	// atRest says that the file alone holds all the data: it has no write-ahead log, and no write is under way.
	atRest bool
	hasLog bool
}

func statFile(path string) (s fileState, err error) {
	if s.path, err = filepath.EvalSymlinks(path); err == nil {
		s.info, err = os.Stat(s.path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s, fmt.Errorf("the SQLite database %s does not exist: check url, and that Spillway has the application's directory", path)
	case err != nil:
		return s, fmt.Errorf("find the SQLite database: %w", err)
	case !s.info.Mode().IsRegular():
		return s, fmt.Errorf("%s is not a file: url must name the SQLite database itself", path)
	}
	_, logErr := os.Stat(s.path + "-wal")
	_, journalErr := os.Stat(s.path + "-journal")
	s.hasLog = !errors.Is(logErr, fs.ErrNotExist)
	s.atRest = !s.hasLog && errors.Is(journalErr, fs.ErrNotExist)
	return s, nil
}

// unchanged reports whether a file that was at rest has stayed so.
func (s fileState) unchanged() bool {
	now, err := statFile(s.path)
	return err == nil && now.atRest && os.SameFile(s.info, now.info) && now.info.Size() == s.info.Size() && now.info.ModTime().Equal(s.info.ModTime())
}
