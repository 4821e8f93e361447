package load

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var errNotNumber = errors.New(`not a plain number (in Grafana's export, turn "Formatted data" off)`)

// numbers reads one column of numbers, as spreadsheets of any country write them.
type numbers struct {
	// semicolons separate the cells where the comma is the decimal mark, but
	// not only there.
	semicolons bool
	// mark is the decimal mark between semicolons, if it is known.
	mark string
	// The first values seen with a comma for thousands, and for decimals.
	grouped, decimal string
}

var (
	plainNumber  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	eitherNumber = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	commaGroups  = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	commaDecimal = regexp.MustCompile(`^([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?$`)
	spaceGroups  = regexp.MustCompile(`^[1-9]\d{0,2}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d+)?$`)
	oneMark      = regexp.MustCompile(`^(\d+([.,])\d+) ?\pL*$`)
	notInNumber  = regexp.MustCompile(`[^\d.,]`)
)

func (n *numbers) parse(cell string) (float64, error) {
	if whole, err := strconv.ParseUint(cell, 10, 64); err == nil {
		return float64(whole), nil
	}
	plain := cell
	switch {
	case n.semicolons && eitherNumber.MatchString(cell):
		if n.mark == "" {
			return 0, fmt.Errorf("%q can be read with thousands or with decimals; save numbers without a thousands separator, and with commas between the cells", cell)
		}
		plain = strings.NewReplacer(n.mark, ".", ".", "", ",", "").Replace(cell)
	case plainNumber.MatchString(cell):
	case spaceGroups.MatchString(cell):
		plain = strings.Replace(notInNumber.ReplaceAllString(cell, ""), ",", ".", 1)
	case commaGroups.MatchString(cell):
		plain, n.grouped = strings.ReplaceAll(cell, ",", ""), cell
	case commaDecimal.MatchString(cell):
		plain, n.decimal = strings.NewReplacer(".", "", ",", ".").Replace(cell), cell
	default:
		return 0, fmt.Errorf("%.40q is %w", cell, errNotNumber)
	}
	if n.grouped != "" && n.decimal != "" {
		return 0, fmt.Errorf("the comma marks thousands in %q but decimals in %.40q; save whole numbers without a thousands separator", n.grouped, n.decimal)
	}
	v, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is too large", cell)
	}
	return v, nil
}

// decimalMark returns the mark of a column in which a number such as 0,250 or 12.5
// leaves no doubt, and none has the other mark. Otherwise it returns "".
func decimalMark(cells []string) (mark string) {
	for _, cell := range cells {
		m := oneMark.FindStringSubmatch(cell)
		switch {
		case m == nil || eitherNumber.MatchString(m[1]):
		case mark != "" && mark != m[2]:
			return ""
		default:
			mark = m[2]
		}
	}
	return mark
}
