package rules

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"go.yaml.in/yaml/v3"
)

type promtoolFile struct {
	RuleFiles  []string       `yaml:"rule_files"`
	GroupOrder []string       `yaml:"group_eval_order"`
	Every      model.Duration `yaml:"evaluation_interval"`
	Tests      []promtoolCase
}

type promtoolCase struct {
	Name     string
	Interval model.Duration
	Inputs   []struct{ Series, Values string } `yaml:"input_series"`
	Checks   []struct {
		At    model.Duration `yaml:"eval_time"`
		Alert string         `yaml:"alertname"`
		Want  []struct {
			Labels      map[string]string `yaml:"exp_labels"`
			Annotations map[string]string `yaml:"exp_annotations"`
		} `yaml:"exp_alerts"`
	} `yaml:"alert_rule_test"`

	every time.Duration
}

// promtoolCases returns every case that TestPromtool runs. A key that the replay does
// not know is an error, so that no check is passed over.
func promtoolCases(t *testing.T) (cases []promtoolCase) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*_test.yml")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var file promtoolFile
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		decoder.KnownFields(true)
		if err := decoder.Decode(&file); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		for _, c := range file.Tests {
			if c.Name, c.every = filepath.Base(path)+"/"+c.Name, time.Duration(file.Every); len(c.Checks) == 0 {
				t.Errorf("%s checks nothing", c.Name)
			}
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		t.Fatal("no promtool cases")
	}
	return cases
}

// inputWriter marks a case's series. Unlike scraped ones they go stale only where the
// case says so, as in a Prometheus that scrapes less often than it evaluates.
const inputWriter = scrapeWriter - 1

// replay gives the evaluator a case's samples, and calls evaluate at each of its intervals.
func (c promtoolCase) replay(t *testing.T, e *Evaluator, evaluate func(now time.Time)) {
	t.Helper()
	var end time.Duration
	for _, check := range c.Checks {
		end = max(end, time.Duration(check.At))
	}
	var feeds []func(now time.Duration)
	for _, in := range c.Inputs {
		lset, values, err := parser.NewParser(parser.Options{}).ParseSeriesDesc(in.Series + " " + in.Values)
		if err != nil {
			t.Fatal(err)
		}
		f, key, next := e.db[lset.Get(nameLabel)], lset.Bytes(nil), 0
		feeds = append(feeds, func(now time.Duration) {
			for ; f != nil && next < len(values) && time.Duration(next)*time.Duration(c.Interval) <= now; next++ {
				at := (time.Duration(next) * time.Duration(c.Interval)).Milliseconds()
				if v := values[next]; !v.Omitted && !f.add(key, at, v.Value) {
					f.create(key, lset, inputWriter, at, v.Value)
				}
			}
		})
	}
	for now := time.Duration(0); now <= end; now += c.every {
		for _, feed := range feeds {
			feed(now)
		}
		evaluate(time.Unix(0, 0).Add(now))
	}
}

func newEvaluator(t *testing.T, opts Options) *Evaluator {
	t.Helper()
	e, err := NewEvaluator(opts)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// The embedded evaluator runs on Prometheus 3's engine, so this shows both that
// it agrees with a real Prometheus and that the rules hold on either major version.
func TestEvaluatorPassesThePromtoolTests(t *testing.T) {
	for _, c := range promtoolCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			e := newEvaluator(t, Options{})
			var firing [][]Alert
			c.replay(t, e, func(now time.Time) {
				alerts, err := e.Tick(t.Context(), now, nil)
				if err != nil {
					t.Fatal(err)
				}
				firing = append(firing, alerts)
			})
			for _, check := range c.Checks {
				var got, want []string
				for _, a := range firing[time.Duration(check.At)/c.every] {
					if a.Labels["alertname"] == check.Alert {
						got = append(got, describe(a.Labels, a.Annotations))
					}
				}
				for _, a := range check.Want {
					want = append(want, describe(a.Labels, a.Annotations))
				}
				slices.Sort(got)
				slices.Sort(want)
				if !slices.Equal(got, want) {
					t.Errorf("%s at %s:\n got %v\nwant %v", check.Alert, check.At, got, want)
				}
			}
		})
	}
}

func describe(labelSet, annotations map[string]string) string {
	all := map[string]string{}
	maps.Copy(all, labelSet)
	maps.Copy(all, annotations)
	maps.DeleteFunc(all, func(k, v string) bool { return k == "alertname" || v == "" })
	return fmt.Sprint(all)
}
