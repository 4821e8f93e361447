package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/spillway/spillway/scaler"
)

const fileFormat = 1

// A fileStore keeps all records in one JSON file, which it replaces whole.
// Processes on one host take turns through a lock file beside it.
type fileStore struct {
	path string
	// writing is held by the one goroutine that writes for all who wait.
	writing chan struct{}

	mu      sync.Mutex
	waiting []*swap
	// records are the contents of the file that info describes.
	info    fs.FileInfo
	records map[string][]byte
}

type fileContents struct {
	Format  int                        `json:"format"`
	Records map[string]json.RawMessage `json:"records"`
}

type swap struct {
	key       string
	old, next []byte
	swapped   bool
	err       error
	done      chan struct{}
}

func newFile(path string) (backend, error) {
	if path == "" {
		return nil, errors.New(`url: "file:" names no file: want a path, as in file:/var/lib/spillway/state.json`)
	}
	return &fileStore{path: path, writing: make(chan struct{}, 1)}, nil
}

func (s *fileStore) Load(_ context.Context, key string) ([]byte, error) {
	records, err := s.cached()
	return records[key], err
}

func (s *fileStore) LoadAll(context.Context) (map[string][]byte, error) {
	records, err := s.cached()
	return maps.Clone(records), err
}

// cached reads the file only if it has changed, since every target asks in turn.
func (s *fileStore) cached() (map[string][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(s.path)
	if err == nil && s.info != nil && os.SameFile(info, s.info) && info.ModTime().Equal(s.info.ModTime()) && info.Size() == s.info.Size() {
		return s.records, nil
	}
	records, err := s.read()
	if err == nil {
		s.info, s.records = info, records
	}
	return records, err
}

func (s *fileStore) read() (map[string][]byte, error) {
	records := map[string][]byte{}
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return records, nil // Spillway never leaves an empty file, but "touch" does.
	} else if err != nil {
		return nil, err
	}
	var contents fileContents
	if json.Unmarshal(data, &contents) != nil || contents.Format != fileFormat {
		return nil, fmt.Errorf("%w: %s is not a state file of format %d", scaler.ErrUnreadable, s.path, fileFormat)
	}
	for key, raw := range contents.Records {
		var record bytes.Buffer
		if err := json.Compact(&record, raw); err != nil {
			return nil, err
		}
		records[key] = record.Bytes()
	}
	return records, nil
}

// Swap joins the swaps that wait, so that a thousand targets that start together
// cost a few writes of the file, and not a thousand.
func (s *fileStore) Swap(ctx context.Context, key string, old, next []byte) (bool, error) {
	mine := &swap{key: key, old: old, next: next, done: make(chan struct{})}
	s.mu.Lock()
	s.waiting = append(s.waiting, mine)
	s.mu.Unlock()

	var err error
	select {
	case <-mine.done:
	case <-ctx.Done():
		err = fmt.Errorf("wait to write %s: %w", s.path, ctx.Err())
	case s.writing <- struct{}{}:
		err = s.writeWaiting(ctx)
		<-s.writing
	}
	if err != nil && s.withdraw(mine) {
		return false, err
	}
	<-mine.done // It is in a batch that holds the lock, and so waits only for the disk.
	return mine.swapped && mine.err == nil, mine.err
}

// withdraw takes a swap out of those that wait, unless a batch has taken it.
func (s *fileStore) withdraw(sw *swap) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.waiting)
	s.waiting = slices.DeleteFunc(s.waiting, func(other *swap) bool { return other == sw })
	return len(s.waiting) < before
}

// writeWaiting locks the file, and only then takes the swaps that wait. So if ctx
// ends first, they are left for a caller that has more time.
func (s *fileStore) writeWaiting(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o750); err != nil {
		return err
	}
	lock := flock.New(s.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()

	s.mu.Lock()
	batch := s.waiting
	s.waiting = nil
	s.mu.Unlock()
	err := s.write(batch)
	for _, sw := range batch {
		sw.err = err
		close(sw.done)
	}
	return nil
}

func (s *fileStore) write(batch []*swap) error {
	if len(batch) == 0 {
		return nil
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.info = nil // A reused inode and a coarse clock could hide this write from cached.
	}()

	records, err := s.read()
	if err != nil {
		return err
	}
	for _, sw := range batch {
		if sw.swapped = bytes.Equal(records[sw.key], sw.old); sw.swapped {
			records[sw.key] = sw.next
		}
	}
	contents := fileContents{Format: fileFormat, Records: make(map[string]json.RawMessage, len(records))}
	for key, record := range records {
		contents.Records[key] = record
	}
	data, err := json.Marshal(contents)
	if err != nil {
		return err
	}
	dir := filepath.Dir(s.path)
	if err := renameio.WriteFile(s.path, append(data, '\n'), 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	// The rename itself must survive a power cut, or an intent could be lost.
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

func (s *fileStore) Close() error { return nil }
