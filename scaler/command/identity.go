package command

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

// Identity tells the scaler which pool this is.
func (p *provider) Identity() string { return p.identity }

// identity describes the pool by the command that counts it, so an edit to
// scale_up or scale_down keeps the state. Paths count as they are written: an
// absolute one may differ between replicas, and from one deploy to the next.
func identity(cfg Config) string {
	inherited, env := setting.ParseEnv(os.Environ()), map[string]string{}
	for name, value := range cfg.Env {
		if !secret.NamesCredential(name) {
			env[name] = secret.WithoutCredentials(value, inherited)
		}
	}
	command := secret.WithoutCredentials(strings.Join(cfg.Workers, " "), inherited)
	return fmt.Sprintf("command %q %q %q", command, filepath.Clean(cfg.Dir), env)
}
