package load

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
)

// maxRowBytes is needed since a cell of one byte takes about 40 in memory.
const maxRowBytes = 256 << 10

// A rowReader is a csv.Reader that refuses a row of more than maxRowBytes. A limit
// on lines would not do, since a quoted cell can hold a line break.
type rowReader struct {
	*csv.Reader
	text  []byte
	input *io.LimitedReader
}

func newRowReader(text []byte, comma rune) rowReader {
	input := &io.LimitedReader{R: bytes.NewReader(text)}
	r := csv.NewReader(input)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = comma, -1, true, comma != '\t'
	return rowReader{r, text, input}
}

// Read returns the next row. An error other than io.EOF is a *csv.ParseError.
func (r rowReader) Read() ([]string, error) {
	start := r.InputOffset()
	r.input.N = maxRowBytes
	cells, err := r.Reader.Read()
	if r.input.N > 0 {
		return cells, err
	}
	above := r.text[:len(r.text)-len(bytes.TrimLeft(r.text[start:], "\r\n"))]
	return nil, &csv.ParseError{
		StartLine: bytes.Count(above, []byte("\n")) + 1,
		Err:       fmt.Errorf("the row is over %d KiB, which is the limit; is a quote left open?", maxRowBytes>>10),
	}
}
