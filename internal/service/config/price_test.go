package config_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestPrice(t *testing.T) {
	for text, want := range map[string]string{
		"0.07": "0.07", `" .07"`: "0.07", "0": "0", "": "none", `"${PRICE}"`: "1.5",
		"-1": "from 0 to a billion", "1e300": "from 0 to a billion", ".nan": "a number such as", `"0,07"`: "a number such as", "$0.07": "a number such as",
	} {
		got := "none"
		if cfg, err := load(t, "targets:\n  w:\n    price: "+text, env("PRICE=1.5")); err != nil {
			got = err.Error()
		} else if price := cfg.Targets[0].Price; price != nil {
			got = fmt.Sprint(*price)
		}
		explained := strings.Contains(got, "price") && strings.Contains(got, "line 3") && strings.Contains(got, want)
		if got != want && !explained {
			t.Errorf("price: %s gives %s, want %s", text, got, want)
		}
	}
}
