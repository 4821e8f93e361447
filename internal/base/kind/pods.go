package kind

import "regexp"

// AnyPod is a regular expression for the name of a Deployment's pod, which ends in two
// random parts. Kubernetes leaves vowels out of those, so few other names look like it.
const AnyPod = `-[b-df-hj-np-tv-xz24-9]{6,10}-[b-df-hj-np-tv-xz24-9]{5}$`

// PodsOf returns a regular expression for the names of one Deployment's pods.
func PodsOf(deployment string) string {
	// A name is cut to longestPrefix before its last five characters are added.
	const longestPrefix, longestHash = 58, 10
	prefix := deployment + "-"
	if len(prefix)+longestHash+1 <= longestPrefix {
		return `^` + regexp.QuoteMeta(prefix) + `[a-z0-9]{1,10}-[a-z0-9]{5}$`
	}
	return `^` + regexp.QuoteMeta(prefix[:min(len(prefix), longestPrefix)]) + `[a-z0-9]{0,10}-?[a-z0-9]{5}$`
}

// DynosOrPodsOf matches the names of one pool's workers, as in "worker.3" or as a Deployment's pods.
func DynosOrPodsOf(pool string) *regexp.Regexp {
	return regexp.MustCompile(`^` + regexp.QuoteMeta(pool) + `\.\d+$|` + PodsOf(pool))
}
