package journal

import (
	"math"
	"strconv"
)

// A number is stored as NaN if it is not known. A gob cannot tell nil from a pointer to 0.
type number float32

func unknown() number { return number(math.NaN()) }

func (n number) known() bool { return !math.IsNaN(float64(n)) }

func numberOf[T int | float64](v *T) number {
	if v == nil {
		return unknown()
	}
	return number(min(float64(*v), math.MaxFloat32))
}

// orHigher returns the higher of the two, or the one that is known.
func (n number) orHigher(v *float64) number {
	if v == nil || n >= numberOf(v) {
		return n
	}
	return numberOf(new(round(*v, 4)))
}

func (n number) float() *float64 {
	if !n.known() {
		return nil
	}
	return new(round(float64(n), 7)) // That is all that a float32 holds.
}

func (n number) whole() *int {
	if !n.known() {
		return nil
	}
	return new(int(n))
}

// round keeps so many significant figures.
func round(v float64, figures int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', figures, 64), 64) // It reads what it wrote.
	return rounded
}

func rough(v *float64) *float64 {
	if v == nil {
		return nil
	}
	return new(round(*v, 3))
}

// value is the zero value for nil.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
