package setting

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/prometheus/common/model"
)

func isDuration(t reflect.Type) bool {
	return t == reflect.TypeFor[time.Duration]() || t == reflect.TypeFor[model.Duration]()
}

// setScalar reads a value of a basic type in the same way as a variable or a flag.
// The YAML library would refuse a time of 30, and cut 2.5 workers to 2.
func setScalar(v reflect.Value, key, text string) error {
	switch {
	case isDuration(v.Type()):
		d, err := Duration(key, text)
		v.SetInt(int64(d))
		return err
	case v.Type() == reflect.TypeFor[Share]():
		share, err := ParseShare(key, text)
		v.SetFloat(float64(share))
		return err
	case v.CanInt():
		n := parseInteger(text)
		if n == nil || !n.IsInt64() || v.OverflowInt(n.Int64()) {
			want := "a whole number"
			if most := int64(math.MaxInt64) >> (64 - v.Type().Bits()); n != nil {
				want += fmt.Sprintf(" from %d to %d", -most-1, most)
			}
			return Invalid(key, text, want)
		}
		v.SetInt(n.Int64())
	case v.CanUint():
		n := parseInteger(text)
		if n == nil || !n.IsUint64() || v.OverflowUint(n.Uint64()) {
			return Invalid(key, text, fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-v.Type().Bits())))
		}
		v.SetUint(n.Uint64())
	case v.CanFloat():
		n, err := Float(key, text)
		if v.OverflowFloat(n) {
			return Invalid(key, text, "a smaller number")
		}
		v.SetFloat(n)
		return err
	case v.Kind() == reflect.Bool:
		b, err := Bool(key, text)
		v.SetBool(b)
		return err
	case v.Kind() == reflect.String:
		v.SetString(text)
	default:
		return fmt.Errorf("%s: a setting cannot be a %s", key, v.Type())
	}
	return nil
}

// parseInteger reads 10, 010, 10.0, 1e1 or 0xa, and returns nil for anything else.
func parseInteger(text string) *big.Int {
	const longest, exactAsFloat = 100, 1 << 53
	if len(text) > longest {
		return nil
	}
	for _, base := range []int{10, 0} {
		if n, ok := new(big.Int).SetString(text, base); ok {
			return n
		}
	}
	if n, err := Float("", text); err == nil && n == math.Trunc(n) && math.Abs(n) < exactAsFloat {
		return big.NewInt(int64(n))
	}
	return nil
}
