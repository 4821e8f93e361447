// Package child checks and prepares the programs that providers run.
package child

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	ownToken     = regexp.MustCompile(`^(SPILLWAY_\w*_TOKEN|HEROKU_API_KEY|WEBHOOKDB_HEROKU_OAUTH_TOKEN)=`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Env returns Spillway's environment without its own tokens, plus extra.
func Env(extra map[string]string) ([]string, error) {
	env := slices.DeleteFunc(os.Environ(), ownToken.MatchString)
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if !variableName.MatchString(name) {
			name, _, _ = strings.Cut(name, "=")
			return nil, fmt.Errorf("env has a bad entry at %q: want NAME: value, with a name of letters, digits and _", name)
		}
		env = append(env, name+"="+extra[name])
	}
	return env, nil
}

// Resolve returns the argument list in the setting named key, with its program
// as an absolute path. A relative path starts from dir.
func Resolve(key string, args []string, dir string) ([]string, error) {
	if len(args) == 0 || strings.TrimSpace(args[0]) == "" {
		return nil, fmt.Errorf("%s is empty: want a program and its arguments, as a list", key)
	}
	if dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("dir is %q: want a directory that exists", dir)
		}
	}
	program := args[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		base, err := filepath.Abs(dir)
		if err != nil {
			return nil, fmt.Errorf("dir is %q: %w", dir, err)
		}
		program = filepath.Join(base, program)
	}
	path, err := exec.LookPath(program)
	if err == nil {
		return append([]string{path}, args[1:]...), nil
	}
	// The rest of a whole command line may hold a secret.
	if words := strings.Fields(args[0]); len(words) > 1 {
		first, _, _ := strings.Cut(words[0], "=")
		return nil, fmt.Errorf("%s: no program is named %q: no shell splits it, so give each argument as its own item of the list", key, first+" …")
	}
	return nil, fmt.Errorf("%s: %w", key, err)
}
