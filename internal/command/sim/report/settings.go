package report

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/scaler"
)

// settingsOf writes each pool's whole rate policy, as the configuration file has it.
func settingsOf(pools []sim.Pool, web bool) (string, error) {
	always := []string{"kind", "min_workers", "max_workers", "on_time"}
	if !web {
		always = append(always, "latency_threshold")
	}
	targets := mapping()
	for _, p := range pools {
		policy, defaults := p.Policy(sim.Rate), scaler.DefaultPolicy(sim.Rate)
		if web {
			policy.LatencyThreshold = cmp.Or(p.Target.LatencyThreshold, defaults.LatencyThreshold) // The target latency is the limiter's setting.
		}
		target := mapping()
		if p.DrainTimeout > 0 {
			put(target, "drain_timeout", nodeOf(reflect.ValueOf(p.DrainTimeout)))
		}
		put(target, "policy", fieldsOf(reflect.ValueOf(policy), reflect.ValueOf(defaults), always))
		put(targets, p.Name, target)
	}
	root := mapping()
	put(root, "targets", targets)

	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	return text.String(), nil
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func put(m *yaml.Node, key string, value *yaml.Node) {
	m.Content = append(m.Content, nodeOf(reflect.ValueOf(key)), value)
}

// fieldsOf goes by the struct's tags, so that a setting which is added to it is not left out here.
func fieldsOf(v, defaults reflect.Value, always []string) *yaml.Node {
	m := mapping()
	for i := range v.NumField() {
		key := v.Type().Field(i).Tag.Get("yaml")
		if key != "" && (slices.Contains(always, key) || !reflect.DeepEqual(v.Field(i).Interface(), defaults.Field(i).Interface())) {
			put(m, key, nodeOf(v.Field(i)))
		}
	}
	return m
}

func nodeOf(v reflect.Value) *yaml.Node {
	n := &yaml.Node{}
	switch v = reflect.Indirect(v); {
	case v.Type() == reflect.TypeFor[time.Duration]():
		n.SetString(withoutZeros(time.Duration(v.Int())))
	case v.Type() == reflect.TypeFor[setting.Share](), v.Kind() == reflect.String:
		n.SetString(fmt.Sprint(v))
	case v.Kind() == reflect.Struct:
		n = fieldsOf(v, reflect.Zero(v.Type()), nil)
		n.Style = yaml.FlowStyle
	case v.Kind() == reflect.Map:
		n = mapping()
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			put(n, key.String(), nodeOf(v.MapIndex(key)))
		}
	case v.Kind() == reflect.Slice:
		n.Kind = yaml.SequenceNode
		for _, element := range v.Seq2() {
			n.Content = append(n.Content, nodeOf(element))
		}
	default:
		n.Kind, n.Value = yaml.ScalarNode, fmt.Sprint(v)
	}
	return n
}

// withoutZeros writes 1h for 1h0m0s.
func withoutZeros(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
