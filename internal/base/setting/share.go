package setting

import (
	"strconv"
	"strings"
)

// A Share is a part of a whole, above 0 and below 1.
type Share float64

// ParseShare reads 99.5%, 99,5 %, 0.995 or 99.5. A number above 1 can only be a percentage.
func ParseShare(key, text string) (Share, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := Float(key, strings.Replace(strings.TrimSpace(number), ",", ".", 1))
	if percent || n > 1 {
		n /= 100
	}
	if err != nil || n <= 0 || n >= 1 {
		return 0, Invalid(key, text, "a share above 0% and below 100%, such as 99% or 0.99")
	}
	return Share(n), nil
}

// String writes the share as a percentage.
func (s Share) String() string { return strconv.FormatFloat(100*float64(s), 'g', 8, 64) + "%" }
