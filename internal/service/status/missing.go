package status

import "fmt"

// platformHealth is the platform's word on a pool's workers.
type platformHealth struct {
	failing float64
	reason  string
}

// missingWorkers says that workers which were asked for are not alive, or returns "".
// It is critical once the rules have found that too.
func (s situation) missingWorkers() (text string, health Health) {
	p := s.measured.platform
	if missing, found := s.Rules.missing[s.config.Name]; found {
		text, health = are(int(missing), "worker", "not alive, though asked for"), Critical
	} else if p.failing > 0 {
		text, health = are(int(p.failing), "worker", "failing"), Warning
	}
	if text != "" && p.reason != "" {
		text = fmt.Sprintf("%s (the platform says: %s)", text, p.reason)
	}
	return text, health
}
