package notify

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

// environmentName is what Sentry allows, and does for the other kinds too.
var environmentName = regexp.MustCompile(`^[^\s/]{1,64}$`)

// A service is a kind of receiver.
type service struct {
	// endpoint returns where to post to, given the configured URL. Nil means that URL itself.
	endpoint func(*url.URL) (*url.URL, error)
	// encode returns a request's body, and sets its headers.
	encode func(r *Receiver, m *message, now time.Time, header http.Header) ([]byte, error)
	// askedToWait reads a limit of the service's own from a reply. It may be nil.
	askedToWait func(*http.Response) time.Duration
	// repeat is how often a firing alert must be sent again, or 0 for never.
	repeat                 time.Duration
	takesToken, alertsOnly bool
}

func services() map[string]service {
	return map[string]service{"alertmanager": alertmanager(), "sentry": sentry(), "slack": slack(), "webhook": webhook()}
}

// Kinds returns the kinds of receiver.
func Kinds() []string { return slices.Sorted(maps.Keys(services())) }

// Settings are a receiver's keys in the configuration.
type Settings struct {
	// Kind is the service that receives the messages.
	Kind string `yaml:"kind"`
	// URL is where they are sent. For Sentry it is a DSN, and the default is SENTRY_DSN.
	URL string `yaml:"url"`
	// Token is sent as a bearer token, to a webhook or Alertmanager.
	Token string `yaml:"token"`
	// Environment is a word such as "staging", to tell installations apart.
	Environment string `yaml:"environment"`
	// Send holds alerts, scaling or both. The default is alerts.
	Send []string `yaml:"send"`
	// Targets holds the names or globs of the targets to tell of. The default is all.
	Targets []string `yaml:"targets"`
	// Severities holds critical, warning or both. The default is both.
	Severities []string `yaml:"severities"`
	// GroupInterval is the least time between two messages on scaling. The default is 5m.
	GroupInterval time.Duration `yaml:"group_interval"`
}

// A Target is what a receiver needs to know of a configured target.
type Target struct {
	Source  string
	Budgets []string
	// LogsOnly says that its changes are not carried out.
	LogsOnly bool
}

// A Receiver is a place that messages go to, and the choice of what goes there.
type Receiver struct {
	Name, Kind string

	service service
	// url is as it was configured. It is a secret, as endpoint and token are.
	url, endpoint      *url.URL
	token, environment string

	alerts, scaling bool
	severities      []string
	// globs is nil for all targets. targets are those of the configuration that match.
	globs         []string
	targets       map[string]Target
	groupInterval time.Duration
}

// NewReceiver checks a receiver's settings, against all targets by name. It makes no call.
func NewReceiver(name string, section setting.Section, targets map[string]Target) (*Receiver, error) {
	s := Settings{GroupInterval: 5 * time.Minute}
	if err := setting.Decode(section, &s); err != nil {
		return nil, err
	}
	r := &Receiver{Name: name, Kind: setting.Word(s.Kind), environment: s.Environment, groupInterval: s.GroupInterval}
	if err := cmp.Or(r.setService(s), r.setSubjects(s), r.setTargets(s.Targets, targets)); err != nil {
		return nil, section.Wrap(err)
	}
	return r, nil
}

func (r *Receiver) setService(s Settings) (err error) {
	var known bool
	if r.service, known = services()[r.Kind]; !known {
		return notOneOf("kind", s.Kind, Kinds())
	}
	r.url, err = secret.ParseURL(s.URL)
	switch {
	case s.URL == "":
		return errors.New("url: it is missing")
	case err != nil:
		return fmt.Errorf("url: %w", err)
	case r.url.Scheme != "https" && r.url.Scheme != "http", r.url.Hostname() == "":
		return errors.New("url: want one that begins with https:// or http://, and names a host")
	case strings.ContainsFunc(s.URL, unicode.IsSpace):
		return errors.New("url: it holds a space")
	case s.Token != "" && !r.service.takesToken:
		return fmt.Errorf("token: the kind %s takes none, since its URL is its credential", r.Kind)
	case strings.ContainsFunc(s.Token, func(c rune) bool { return c <= ' ' || c > '~' }):
		return errors.New(`token: want printable ASCII with no space, and without the word "Bearer"`)
	case s.Environment != "" && !environmentName.MatchString(s.Environment):
		return setting.Invalid("environment", withoutURL(s.Environment), "at most 64 characters, with no space or slash")
	}
	if r.token, r.endpoint = s.Token, r.url; r.service.endpoint != nil {
		r.endpoint, err = r.service.endpoint(r.url)
	}
	return err
}

func (r *Receiver) setSubjects(s Settings) error {
	send, sendErr := choose("send", s.Send, []string{"alerts", "scaling"})
	severities, severityErr := choose("severities", s.Severities, []string{critical, warning})
	r.alerts, r.scaling, r.severities = send == nil || slices.Contains(send, "alerts"), slices.Contains(send, "scaling"), severities
	switch {
	case r.scaling && r.service.alertsOnly:
		return fmt.Errorf("send: the kind %s takes only alerts", r.Kind)
	case s.GroupInterval > keptFor:
		return setting.Invalid("group_interval", s.GroupInterval, "at most 24h")
	}
	return cmp.Or(sendErr, severityErr)
}

func (r *Receiver) setTargets(list []string, all map[string]Target) (err error) {
	if r.globs, err = words("targets", list); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(all))
	for _, glob := range r.globs {
		// A slip here would be a silence that nobody notices.
		if !slices.ContainsFunc(names, func(name string) bool { return matches(glob, name) }) {
			return notOneOf("targets", glob, names[:min(len(names), 20)])
		}
	}
	r.targets = maps.Clone(all)
	maps.DeleteFunc(r.targets, func(name string, _ Target) bool { return !r.wantsTarget(name) })
	return nil
}

// words reads a list whose items hold no separator, so "a, b" is as good as [a, b].
// The result is nil only if the key was left out.
func words(key string, list []string) ([]string, error) {
	found := strings.FieldsFunc(strings.Join(list, ","), func(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) })
	if list == nil {
		return nil, nil
	} else if len(found) == 0 {
		return nil, fmt.Errorf("%s: the list is empty: name some, or leave the key out", key)
	}
	return found, nil
}

func choose(key string, list, allowed []string) ([]string, error) {
	chosen, err := words(key, list)
	for i, word := range chosen {
		if chosen[i] = setting.Word(word); !slices.Contains(allowed, chosen[i]) {
			return nil, notOneOf(key, word, allowed)
		}
	}
	return chosen, err
}

func notOneOf(key, value string, allowed []string) error {
	return setting.Invalid(key, withoutURL(value), "one of "+strings.Join(allowed, ", "))
}

// withoutURL masks a URL that was written under the wrong key.
func withoutURL(value string) string {
	if strings.Contains(value, "/") {
		return secret.Mask
	}
	return value
}

func matches(glob, name string) bool {
	matched, _ := path.Match(glob, name) // A bad pattern matches nothing, and is refused for that.
	return matched
}

func (r *Receiver) wantsTarget(name string) bool {
	return r.globs == nil || slices.ContainsFunc(r.globs, func(glob string) bool { return matches(glob, name) })
}

// wantsAlert counts an alert about a source, a budget or Spillway itself as being about
// each target that depends on it.
func (r *Receiver) wantsAlert(labels map[string]string) bool {
	switch target, source, budget := labels["target"], labels["source"], labels["budget"]; {
	case !r.alerts, r.severities != nil && !slices.Contains(r.severities, labels["severity"]):
		return false
	case target != "":
		return r.wantsTarget(target)
	case source != "" && r.globs != nil:
		return slices.ContainsFunc(slices.Collect(maps.Values(r.targets)), func(t Target) bool { return t.Source == source })
	case budget != "" && r.globs != nil:
		return slices.ContainsFunc(slices.Collect(maps.Values(r.targets)), func(t Target) bool { return slices.Contains(t.Budgets, budget) })
	}
	return true
}

// key names the receiver's record. A new address or credential has a new record, so it
// is told of the alerts that fire, and inherits no wait from the old one.
func (r *Receiver) key() string {
	return fmt.Sprintf("%s:%.8x", r.Name, sha256.Sum256([]byte(r.Kind+" "+r.url.String()+" "+r.token)))
}
