package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/spillway/spillway/internal/service/journal"
)

const journalLock = "lock"

// A fileJournal keeps a directory for each target, and a file for each page. A target's
// name is safe in a path: the configuration allows only letters, digits and . _ - in it.
type fileJournal struct{ dir string }

func (s *fileStore) asJournal() Journal { return fileJournal{s.path + ".journal"} }

func (s fileJournal) Load(_ context.Context, target string, names ...string) ([][]byte, error) {
	pages := make([][]byte, len(names))
	for i, name := range names {
		var err error
		if pages[i], err = os.ReadFile(filepath.Join(s.dir, target, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return pages, nil
}

func (s fileJournal) Commit(ctx context.Context, target string, c journal.Change) (bool, error) {
	dir := filepath.Join(s.dir, target)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return false, err
	}
	lock := flock.New(filepath.Join(dir, journalLock))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return false, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()

	if head, err := s.Load(ctx, target, journal.Head); err != nil || !bytes.Equal(head[0], c.OldHead) {
		return false, err
	}
	write := func(name string, contents []byte) error {
		return renameio.WriteFile(filepath.Join(dir, name), contents, 0o600, renameio.WithTempDir(dir))
	}
	for name, contents := range c.Pages {
		if err := write(name, contents); err != nil {
			return false, err
		}
	}
	if err := write(journal.Head, c.NewHead); err != nil || len(c.Keep) == 0 {
		return err == nil, err
	}
	files, err := os.ReadDir(dir)
	for _, f := range files {
		if f.Name() != journalLock && !slices.Contains(c.Keep, f.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, f.Name())))
		}
	}
	return true, err
}

func (s fileJournal) Sweep(context.Context) error {
	targets, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, target := range targets {
		dir := filepath.Join(s.dir, target.Name())
		if head, statErr := os.Stat(filepath.Join(dir, journal.Head)); statErr == nil && time.Since(head.ModTime()) > journal.Retention {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}

func (s fileJournal) Close() error { return nil }
