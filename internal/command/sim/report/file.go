package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// A File is the path that --html names, or empty if no page is wanted.
type File string

// Check returns the error that Save would, so that it need not wait for a whole run.
// It changes nothing.
func (f File) Check() error {
	if f == "" {
		return nil
	}
	path, isStream, err := f.resolve()
	if err != nil || isStream {
		return f.explain(err)
	}
	probe, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return f.explain(err)
	}
	return f.explain(probe.Cleanup())
}

// Save replaces the file with a page, or leaves it as it was.
func (f File) Save(write func(io.Writer) error) error {
	if f == "" {
		return nil
	}
	var page bytes.Buffer
	if err := write(&page); err != nil {
		return err
	}
	path, isStream, err := f.resolve()
	switch {
	case err != nil:
		return f.explain(err)
	case isStream:
		return f.explain(os.WriteFile(path, page.Bytes(), 0o666))
	}
	return f.explain(renameio.WriteFile(path, page.Bytes(), 0o666, renameio.WithTempDir(filepath.Dir(path))))
}

// resolve follows links. A stream, such as /dev/stdout, must be written to and not replaced.
func (f File) resolve() (path string, isStream bool, err error) {
	path = string(f)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path, false, nil
	case err != nil:
		return "", false, err
	case !info.Mode().IsRegular() && !info.IsDir():
		return path, true, nil
	}
	// This refuses a folder, and a file that is read-only.
	existing, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return "", false, err
	}
	path, err = filepath.EvalSymlinks(path)
	return path, false, errors.Join(err, existing.Close())
}

func (f File) explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--html %s: the folder %s does not exist", f, filepath.Dir(string(f)))
	}
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err // Its path may be that of a temporary file.
	}
	return fmt.Errorf("--html %s cannot be written: %w", f, err)
}
