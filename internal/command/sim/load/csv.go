package load

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxRowBytes is needed since a cell of one byte takes about 40 in memory.
const maxRowBytes = 256 << 10

var errLongRow = fmt.Errorf("the row is over %d KiB, which is the limit; is a quote left open?", maxRowBytes>>10)

// A csvReader refuses a row of more than maxRowBytes. A limit on lines would not
// do, since a quoted cell can hold a line break.
type csvReader struct {
	csv   *csv.Reader
	input *io.LimitedReader
	// line is where the row that was read last begins.
	line int
}

func newCSVReader(text io.Reader, comma rune) *csvReader {
	input := &io.LimitedReader{R: text}
	r := csv.NewReader(input)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = comma, -1, true, comma != '\t'
	return &csvReader{csv: r, input: input}
}

// read returns the tidied cells of the next row that is not blank or a comment.
// They last until the next call.
func (r *csvReader) read() ([]string, error) {
	for {
		r.input.N = maxRowBytes
		cells, err := r.csv.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			r.line, err = bad.StartLine, bad.Err
		} else if err == nil {
			r.line, _ = r.csv.FieldPos(0)
		}
		switch {
		case r.input.N <= 0:
			return nil, errLongRow
		case err != nil:
			return nil, err
		case r.csv.InputOffset() > MaxBytes:
			return nil, errLongFile
		case cells[0] == "#" || strings.HasPrefix(cells[0], "# "): // A spreadsheet's #REF! has no space.
			continue
		}
		for i, cell := range cells {
			cells[i] = tidy(cell)
		}
		if !blank(cells) {
			return cells, nil
		}
	}
}

func tidy(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool {
		switch r {
		case ' ', '\t', '\r', '\u00a0', '\u200b', '\ufeff', '\x1a', '\'', '"':
			return true
		}
		return false
	})
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}
