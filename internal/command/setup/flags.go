package setup

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	reference    = regexp.MustCompile(`\$\{\w+\}`)
	urlPassword  = regexp.MustCompile(`://[^/]*:[^@]+@`)
)

// A request is Options, checked.
type request struct {
	Options
	sourceSettings, providerSettings []kind.Setting
	asked                            []askedPool
}

type askedPool struct {
	name   string
	queues []string
}

func (r request) hasFlags() bool {
	return r.Search || r.Source+r.Provider != "" || len(r.URLVariables)+len(r.Pools) > 0
}

func parseFlags(opts Options) (r request, err error) {
	opts.Source, opts.Provider = setting.Word(opts.Source), setting.Word(opts.Provider)
	r.Options = opts
	if r.sourceSettings, err = parseSettings("--source", opts.Source, slices.Sorted(maps.Keys(opts.Kinds.Sources)), opts.SourceSettings); err != nil {
		return r, err
	}
	if r.providerSettings, err = parseSettings("--provider", opts.Provider, slices.Sorted(maps.Keys(opts.Kinds.Providers)), opts.ProviderSettings); err != nil {
		return r, err
	}
	for _, name := range opts.URLVariables {
		if !variableName.MatchString(name) {
			return r, errors.New("--url-variable takes the name of a variable, such as JOBS_REDIS_URL, and not its value")
		} else if opts.Env.Get(name) == "" {
			return r, fmt.Errorf("--url-variable names %s, which is unset or empty", name)
		}
	}
	for _, text := range opts.Pools {
		name, list, _ := strings.Cut(text, "=")
		p := askedPool{name: strings.TrimSpace(name)}
		for queue := range strings.SplitSeq(list, ",") {
			if queue = strings.TrimSpace(queue); queue != "" {
				p.queues = append(p.queues, queue)
			}
		}
		if p.name == "" || strings.Contains(name, ",") || slices.ContainsFunc(r.asked, func(other askedPool) bool { return other.name == p.name }) {
			return r, setting.Invalid("--pool", text, "one flag for each pool, as in --pool worker --pool mailer=mailers,newsletters")
		}
		r.asked = append(r.asked, p)
	}
	return r, nil
}

// parseSettings checks a flag that names a kind, and those that give its settings.
func parseSettings(flag, name string, known, pairs []string) (settings []kind.Setting, err error) {
	if name != "" && !slices.Contains(known, name) || name == "" && len(pairs) > 0 {
		return nil, setting.Invalid(flag, name, "one of "+strings.Join(known, ", "))
	}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		key = setting.Word(key)
		if !ok || !variableName.MatchString(key) || key == "kind" {
			return nil, fmt.Errorf("%s-setting takes KEY=VALUE, as in namespace=production", flag) // The text may be a secret.
		}
		if holdsSecret(key, reference.ReplaceAllString(value, "")) {
			return nil, fmt.Errorf("%s-setting %s would put a secret in the file: keep it in a variable, and write '%[2]s=${NAME}' with the quotes", flag, key)
		}
		settings = append(settings, kind.Setting{Key: key, Value: value})
	}
	return settings, nil
}

// holdsSecret takes a value without its variables.
func holdsSecret(key, value string) bool {
	if secret.NamesCredential(key) && value != "" || urlPassword.MatchString(value) || strings.Contains(value, "PRIVATE KEY") {
		return true
	}
	value = strings.ReplaceAll(value, "@", "") // A user's name alone is no secret.
	return secret.WithoutCredentials(value, nil) != value
}

// override returns the settings with those of others in place of any of the same key.
func override(settings []kind.Setting, others ...kind.Setting) []kind.Setting {
	kept := slices.DeleteFunc(slices.Clone(settings), func(s kind.Setting) bool { return has(others, s.Key) })
	return append(kept, others...)
}

func has(settings []kind.Setting, key string) bool {
	return slices.ContainsFunc(settings, func(s kind.Setting) bool { return s.Key == key })
}
