package load

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	// headBytes is the start of a file, in which the header must lie.
	headBytes      = 256 << 10
	furthestHeader = 50
	sampleRows     = 200
)

// A table is the rows of a trace, without what stands above them.
type table struct {
	rows       *csvReader
	linesAbove int
	comma      rune
	// header has the columns' names as they are written, or empty ones if the file has none.
	header []string
	// sample is the first rows, from which to tell what the columns hold.
	sample [][]string
}

func openTable(file io.Reader) (*table, error) {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var rows io.Reader = text
	if !bytes.Contains(head, []byte("\n")) { // Excel's "CSV (Macintosh)"
		head, rows = bytes.ReplaceAll(head, []byte("\r"), []byte("\n")), transform.NewReader(text, runes.Map(returnToNewline))
	}
	// A title looks like the header of a file with one column, so that comes second.
	// A header with no time below it comes last, to let the error say what is wrong there.
	t, below := findHeader(head, 2, true)
	if t == nil {
		t, below = findHeader(head, 1, true)
	}
	if t == nil {
		t, below = findHeader(head, 2, false)
	}
	if t == nil {
		return nil, errors.New(`found no header: a trace is CSV text, in UTF-8 or with a byte order mark, that begins with a line such as "time,jobs" or "time,queue,duration"`)
	}
	for r := newCSVReader(bytes.NewReader(below), t.comma); len(t.sample) < sampleRows; {
		cells, err := r.read()
		if err != nil {
			break // It is met again, and reported, when the rows are read.
		}
		t.sample = append(t.sample, slices.Clone(cells))
	}
	_, err = text.Discard(len(head) - len(below))
	t.rows = newCSVReader(rows, t.comma)
	return t, err
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// findHeader looks for a header of at least that many columns, which titles and Excel's
// "sep=" line may precede, and learns the separator from it. It also returns the rows.
func findHeader(text []byte, columns int, skipTitles bool) (*table, []byte) {
	var previous []byte
	for above := 0; len(text) > 0 && above < furthestHeader; above++ {
		line, below, _ := bytes.Cut(text, []byte("\n"))
		for _, comma := range "\t;,|" {
			cells, err := newCSVReader(bytes.NewReader(line), comma).read()
			if err != nil || len(cells) < columns || (columns == 1 && bytes.ContainsAny(line, "\t;,|")) {
				continue
			}
			if len(cells) == columns && isRow(cells) {
				// The line above is the header, whatever it calls the time: "minute,jobs" gives the unit.
				header, err := newCSVReader(bytes.NewReader(previous), comma).read()
				if err != nil || len(header) != columns || slices.Contains(header, "") {
					header = make([]string, columns)
				}
				return &table{linesAbove: above, comma: comma, header: header}, text
			}
			if at := timeColumn(cells); at >= 0 && (!skipTitles || !isTitle(cells, at, newCSVReader(bytes.NewReader(below), comma))) {
				return &table{linesAbove: above + 1, comma: comma, header: cells}, below
			}
		}
		previous, text = line, below
	}
	return nil, nil
}

// isRow says whether the cells are a time and a count, or a time alone.
func isRow(cells []string) bool {
	_, err := new(clock).parse(cells[0])
	if err == nil && len(cells) > 1 {
		_, err = new(numbers).parse(cells[1])
	}
	return err == nil
}

// isTitle tells a line such as "Time range,last day" from a header, by whether
// a time follows it.
func isTitle(cells []string, timeAt int, below *csvReader) bool {
	if strings.EqualFold(cells[timeAt], "time") || slices.ContainsFunc(cells, isJobs) {
		return false
	}
	next, _ := below.read()
	return timeAt >= len(next) || !strings.ContainsAny(next[timeAt], "0123456789")
}

// cellsOf returns the cells of a column in the sample that are not empty.
func (t *table) cellsOf(column int) (cells []string) {
	for _, r := range t.sample {
		if column >= 0 && column < len(r) && r[column] != "" {
			cells = append(cells, r[column])
		}
	}
	return cells
}

// numbersOf returns the reader for a column of numbers.
func (t *table) numbersOf(column int) numbers {
	if t.comma != ';' {
		return numbers{}
	}
	return numbers{semicolons: true, mark: decimalMark(t.cellsOf(column))}
}
