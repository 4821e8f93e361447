package setting_test

import (
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/base/setting"
)

func parse(t *testing.T, text string, env setting.Env) setting.Section {
	t.Helper()
	s, err := setting.Parse([]byte(text), env)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFingerprints(t *testing.T) {
	const file = `{pool: "${POOL}", token: "${T}", url: "https://me:${P}@localhost", args: ["-k", "${CLOUD_SECRET}"], a: {b: {c: {d: {e: [1]}}}}}`
	env := func(pairs ...string) setting.Env {
		return setting.ParseEnv(append([]string{"POOL=a", "T=hunter2", "P=p", "CLOUD_SECRET=the-first"}, pairs...))
	}
	base := parse(t, file, env())
	for name, c := range map[string]struct {
		other                  setting.Section
		sameSettings, samePool bool
	}{
		"another order":       {parse(t, `{token: hunter2, `+strings.Replace(file[1:], `token: "${T}",`, "", 1), env()), true, true},
		"an unused variable":  {parse(t, file, env("OTHER=1")), true, true},
		"a rotated token":     {parse(t, file, env("T=hunter3")), false, true},
		"a rotated password":  {parse(t, file, env("P=q")), false, true},
		"a rotated argument":  {parse(t, file, env("CLOUD_SECRET=the-second")), false, true},
		"a variable's value":  {parse(t, file, env("POOL=b")), false, false},
		"a deep value":        {parse(t, strings.Replace(file, "[1]", "[2]", 1), env()), false, false},
		"a default":           {base.WithDefault("region", setting.Value{Text: "eu"}), false, false},
		"a key without value": {parse(t, `{misspelt: ~, `+file[1:], env()), false, false},
	} {
		if same := c.other.Fingerprint() == base.Fingerprint(); same != c.sameSettings {
			t.Errorf("%s: the same Fingerprint is %t", name, same)
		}
		if same := c.other.FingerprintWithoutCredentials() == base.FingerprintWithoutCredentials(); same != c.samePool {
			t.Errorf("%s: the same FingerprintWithoutCredentials is %t", name, same)
		}
	}
}
