package load

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

const (
	blockBytes = 8 << 10
	// memoryBytes is how much a scratch holds before it needs a file.
	memoryBytes = 1 << 20
)

// A scratch holds the blocks of some tapes: the first ones in memory, and the rest
// in a temporary file. The file has no name, so it goes when the process does.
type scratch struct {
	inMemory int
	file     *os.File
	inFile   int64
	// err is the first failure to write. No tape may be read after one.
	err error
}

// A block has its data, or else its place in the file.
type block struct {
	data   []byte
	offset int64
	size   int
}

func (s *scratch) keep(data []byte) block {
	if s.inMemory < memoryBytes {
		s.inMemory += len(data)
		return block{data: slices.Clone(data)}
	}
	if s.err == nil {
		if err := s.write(data); err != nil {
			s.err = fmt.Errorf("a long trace needs room in the temporary folder, which TMPDIR names: %w", err)
		}
	}
	s.inFile += int64(len(data))
	return block{offset: s.inFile - int64(len(data)), size: len(data)}
}

func (s *scratch) write(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "spillway-trace-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	_, err = s.file.Write(data)
	return err
}

func (s *scratch) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is needed any more.
	}
}

// A tape is a list of records that is written once, and then read in order any
// number of times. A record is a few numbers.
type tape struct {
	scratch *scratch
	blocks  []block
	open    []byte // the block that is being written
}

func (t *tape) put(record ...int64) {
	for _, n := range record {
		t.open = binary.AppendVarint(t.open, n)
	}
	if len(t.open) >= blockBytes {
		t.blocks, t.open = append(t.blocks, t.scratch.keep(t.open)), t.open[:0]
	}
}

// end must follow the last put.
func (t *tape) end() error {
	if len(t.open) > 0 {
		t.blocks = append(t.blocks, t.scratch.keep(t.open))
	}
	t.open = nil
	return t.scratch.err
}

// A cursor is a place on a tape.
type cursor struct {
	file         *os.File
	blocks       []block
	left, buffer []byte
}

func (t *tape) start() *cursor { return &cursor{file: t.scratch.file, blocks: t.blocks} }

// get fills in the next record, or returns false at the end.
func (c *cursor) get(record []int64) bool {
	if len(c.left) == 0 && !c.nextBlock() {
		return false
	}
	for i := range record {
		n, size := binary.Varint(c.left)
		record[i], c.left = n, c.left[size:]
	}
	return true
}

func (c *cursor) nextBlock() bool {
	if len(c.blocks) == 0 {
		return false
	}
	b := c.blocks[0]
	if c.left, c.blocks = b.data, c.blocks[1:]; b.data != nil {
		return true
	}
	c.buffer = slices.Grow(c.buffer[:0], b.size)[:b.size]
	if _, err := c.file.ReadAt(c.buffer, b.offset); err != nil {
		// Only a failing disk does this. To go on would pass off part of the load as the whole.
		panic(fmt.Errorf("reading a trace back from the temporary folder: %w", err))
	}
	c.left = c.buffer
	return true
}
