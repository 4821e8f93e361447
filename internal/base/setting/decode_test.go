package setting_test

import (
	"fmt"
	"log/slog"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/base/setting"
)

type login struct {
	User string `yaml:"user"`
}

type Retries struct {
	Tries int `yaml:"tries"`
}

// An endpoint decodes itself from a node.
type endpoint struct {
	Host string
	Port int
}

func (e *endpoint) UnmarshalYAML(n *yaml.Node) error {
	type plain endpoint
	return n.Decode((*plain)(e))
}

// A backoff gives itself a default, in the way of Prometheus's own settings.
type backoff struct{ Min, Max time.Duration }

func (b *backoff) UnmarshalYAML(decode func(any) error) error {
	type plain backoff
	b.Max = time.Hour
	return decode((*plain)(b))
}

type custom struct {
	login    `yaml:",inline"`
	*Retries `yaml:",inline"`
	Untagged string
	Callback func()
	Skipped  string                   `yaml:"-"`
	APIKey   string                   `yaml:"apiKey,omitempty"`
	Names    map[int]string           `yaml:"names"`
	Env      map[string]string        `yaml:"env"`
	Times    map[string]time.Duration `yaml:"times"`
	Every    model.Duration           `yaml:"every"`
	Admin    *login                   `yaml:"admin"`
	Admins   []*login                 `yaml:"admins"`
	Args     []string                 `yaml:"args"`
	Pair     [2]int                   `yaml:"pair"`
	Port     uint16                   `yaml:"port"`
	Small    int8                     `yaml:"small"`
	Large    int64                    `yaml:"large"`
	Huge     uint64                   `yaml:"huge"`
	Share    float32                  `yaml:"share"`
	Limit    *int                     `yaml:"limit"`
	Level    slog.Level               `yaml:"level"`
	Address  netip.Addr               `yaml:"address"`
	Endpoint endpoint                 `yaml:"endpoint"`
	Backoff  backoff                  `yaml:"backoff"`
	Anything any                      `yaml:"anything"`
	Labels   struct {
		Team string            `yaml:"team"`
		Rest map[string]string `yaml:",inline"`
	} `yaml:"labels"`
}

func variables() setting.Env {
	return setting.Env{"PORT": "5432", "YAML": "[a, {b: c}] # d", "NULL": "null", "OCTAL": "010", "IP": "127.0.0.1", "SECRET": "Hunter2-and-more"}
}

func TestDecode(t *testing.T) {
	var labelled custom
	labelled.Labels.Team, labelled.Labels.Rest = "a", map[string]string{"Zone": "b"}
	for text, want := range map[string]custom{
		`{user: me, tries: 2, untagged: a, apiKey: k}`: {login: login{"me"}, Retries: &Retries{2}, Untagged: "a", APIKey: "k"},
		`names: {1: a, "2": "${YAML}"}`:                {Names: map[int]string{1: "a", 2: "[a, {b: c}] # d"}},
		`env: {A: , "${PORT}": " b "}`:                 {Env: map[string]string{"A": "", "${PORT}": "b"}},
		`times: {Fast: 5, "slow*": 1 hour, now: 0}`:    {Times: map[string]time.Duration{"Fast": 5 * time.Second, "slow*": time.Hour, "now": 0}},
		`every: 30`:                                    {Every: model.Duration(30 * time.Second)},
		`every: 1d`:                                    {Every: model.Duration(24 * time.Hour)},
		`{admin: {User: a}, admins: {user: b}}`:        {Admin: &login{"a"}, Admins: []*login{{"b"}}},
		`{admin: , limit: "", port: " "}`:              {},
		`{args: [" a ", null], pair: [1, 2]}`:          {Args: []string{" a ", "null"}, Pair: [2]int{1, 2}},
		`{port: "${PORT}", small: -128.0, limit: 010}`: {Port: 5432, Small: -128, Limit: new(10)},
		`{large: 9007199254740993, huge: 0xffffffffffffffff, share: .5}`:      {Large: 1<<53 + 1, Huge: 1<<64 - 1, Share: 0.5},
		`{level: warn, address: "${IP}"}`:                                     {Level: slog.LevelWarn, Address: netip.MustParseAddr("127.0.0.1")},
		`endpoint: {host: "${NULL}", port: "${PORT}"}`:                        {Endpoint: endpoint{"null", 5432}},
		`backoff: {Min: 2}`:                                                   {Backoff: backoff{2 * time.Second, time.Hour}},
		`anything: {a: [1, "${PORT}", "${OCTAL}", "${YAML}"]}`:                {Anything: map[string]any{"a": []any{1, "5432", "010", "[a, {b: c}] # d"}}},
		`labels: {team: a, Zone: b}`:                                          labelled,
		`{admins: [&a {user: a}, &b {<<: *a}], <<: [*b, {user: c, port: 1}]}`: {Admins: []*login{{"a"}, {"a"}}, login: login{"a"}, Port: 1},
	} {
		var got custom
		if err := setting.Decode(parse(t, text, variables()), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", text, err, got, want)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`port: 65536`:             `line 2: port: "65536" is not allowed: want a whole number from 0 to 65535`,
		`port: -1`:                "from 0 to 65535",
		`small: 128`:              "from -128 to 127",
		`small: 2.5`:              "a whole number",
		`large: 1e30`:             "a whole number",
		`share: 1e40`:             "a smaller number",
		`pair: [1]`:               "line 2: pair: want a list of 2 items",
		`names: {one: a}`:         `line 2: names.one: "one" is not allowed`,
		`names: {"": a}`:          "the key is empty",
		`names: {1: a, 1.0: b}`:   "there twice",
		`times: {fast: }`:         `line 2: times.fast: "" is not allowed: want 0 or more seconds`,
		`times: {fast: " "}`:      "line 2: times.fast:",
		`times: {fast: "${X:-}"}`: "line 2: times.fast:",
		`every: soon`:             "seconds",
		`admin: {usr: a}`:         `line 2: admin: unknown key "usr": did you mean user?`,
		`backoff: {mix: 1}`:       `line 2: backoff: unknown key "mix"`,
		`skipped: a`:              "unknown key",
		`callback: a`:             "unknown key",
		`level: loud`:             `line 2: level: slog: level string "loud"`,
		`endpoint: {port: x}`:     "line 2: endpoint: line 2: cannot unmarshal !!str into int",
		`anything: ["${UNSET}"]`:  "the variable UNSET is unset",

		`port: "${SECRET}"`:             `line 2: port: "${SECRET}" is not allowed`,
		`every: "1${SECRET}"`:           `"1${SECRET}" is not allowed`,
		`address: "${SECRET}"`:          `line 2: address: "${SECRET}" is not allowed: want a valid netip.Addr`,
		`level: "${SECRET}"`:            "want a valid slog.Level",
		`endpoint: {port: "${SECRET}"}`: "cannot unmarshal !!str into int",
	} {
		err := setting.Decode(parse(t, "user: me\n"+text, variables()), &custom{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToLower(err.Error()), "hunter") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestSettingsThatDecodeThemselves(t *testing.T) {
	entries, err := parse(t, `jobs: {kind: mine, host: a, interval: 5}`, nil).Entries()
	if err != nil {
		t.Fatal(err)
	}
	s := entries[0].Without("interval").WithDefault("port", setting.Value{Text: "80"})
	var got *endpoint
	if err := setting.Decode(s, &got); err != nil || *got != (endpoint{"a", 80}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNestedAliasesAreRefusedInLittleMemory(t *testing.T) {
	nested := "a0: &a0 [x]\n"
	for i := range 9 {
		nested += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 200))
	}
	for text, want := range map[string]string{
		nested: "line 4: with its aliases written out",
		"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a, ", 1000) + "]": "32 MiB",
		"a: &a {<<: *a}": "holds the alias itself",
	} {
		const memoryCap = 8 << 20
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := setting.Parse([]byte(text), nil)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), want) || used > memoryCap {
			t.Errorf("%.40q: got %v after %d bytes, want %s", text, err, used, want)
		}
	}
}
