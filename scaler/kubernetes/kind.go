package kubernetes

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of provider to Spillway's own commands.
func Kind() kind.Provider {
	return kind.Provider{Pool: describePool, Search: kind.PoolSearch{List: listWorkloads, Ambient: true}}
}

var anyPod = regexp.MustCompile(kind.AnyPod)

func describePool(s setting.Section) kind.Pool {
	deployment, statefulSet := kind.Text(s, "deployment"), kind.Text(s, "statefulset")
	parts := []string{kind.Text(s, "context"), kind.Text(s, "namespace"), deployment, statefulSet}
	p := kind.Pool{Name: strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")}
	// A pod's host name is its own name.
	if len(validation.IsDNS1123Subdomain(deployment)) == 0 {
		p.OwnNames, p.PlatformNames = regexp.MustCompile(kind.PodsOf(deployment)), anyPod
	} else if len(validation.IsDNS1123Subdomain(statefulSet)) == 0 {
		p.OwnNames, p.PlatformNames = regexp.MustCompile(`^`+regexp.QuoteMeta(statefulSet)+`-\d+$`), anyPod
	}
	return p
}
