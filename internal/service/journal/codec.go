package journal

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	// format is the comment in each page's gzip header. A field may be added within a
	// format, but the names of those that are stored must stay.
	format = "1"
	// maxPageBytes is far more than any page holds once it is unpacked.
	maxPageBytes = 16 << 20
)

var errOtherFormat = errors.New("another version wrote it")

// A codec writes a page as a gob, which a month's report reads several times faster than
// JSON, in gzip, whose checksum shows damage. It keeps its compressors, which take a
// megabyte each to make.
type codec struct{ writers sync.Pool }

func (c *codec) encode(v any) ([]byte, error) {
	var out bytes.Buffer
	w, _ := c.writers.Get().(*gzip.Writer)
	if w == nil {
		w = gzip.NewWriter(nil)
	}
	defer c.writers.Put(w)
	w.Reset(&out)
	w.Comment = format
	err := errors.Join(gob.NewEncoder(w).Encode(v), w.Close())
	return out.Bytes(), err
}

func (c *codec) decode(raw []byte, v any) error {
	r, err := gzip.NewReader(bytes.NewReader(raw))
	if err != nil {
		return err
	} else if r.Comment != format {
		return fmt.Errorf("%w, in format %.8s", errOtherFormat, r.Comment)
	}
	// The checksum is at the end, so all is read before any is believed.
	var unpacked bytes.Buffer
	if _, err := unpacked.ReadFrom(io.LimitReader(r, maxPageBytes)); err != nil {
		return err
	}
	return gob.NewDecoder(&unpacked).Decode(v)
}
