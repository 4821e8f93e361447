// Package compose_test checks docker-compose.yml without a Docker engine: Compose
// parses it, and each service's command runs as a local process.
package compose_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

// A project is what "docker-compose config" makes of the file.
type project struct {
	Services map[string]service
	Secrets  map[string]struct{ File string }
}

type service struct {
	Image            string
	Build            struct{ Context, Target string }
	Command          []string
	Environment      map[string]string
	Volumes, Secrets []mount
	Ports            []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
}

type mount struct{ Source, Target string }

func loadProject(t *testing.T) project {
	t.Helper()
	cmd := exec.Command(testenv.Need(t, "docker-compose"), "--file=docker-compose.yml", "config", "--format=json")
	var warnings strings.Builder
	cmd.Dir, cmd.Stderr = testenv.Root(), &warnings
	out, err := cmd.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("docker-compose config: %v\n%s", err, &warnings)
	}
	var p project
	if err := json.Unmarshal(out, &p); err != nil {
		t.Fatal(err)
	}
	return p
}

// mounts returns a service's volumes and secrets.
func (p project) mounts(name string) []mount {
	all := slices.Clone(p.Services[name].Volumes)
	for _, s := range p.Services[name].Secrets {
		all = append(all, mount{p.Secrets[s.Source].File, s.Target})
	}
	return all
}

// A stack runs a project's services on loopback. Each has a directory for its
// root, and an address in place of its host name and port.
type stack struct {
	project
	addrs map[string]string
	hosts *strings.Replacer
	// bin holds what the Dockerfile builds.
	bin string
}

func newStack(t *testing.T) stack {
	t.Helper()
	s := stack{project: loadProject(t), addrs: map[string]string{}, bin: t.TempDir()}
	var pairs []string
	for name, port := range map[string]int{"redis": 6379, "spillway": 10763, "prometheus": 9090, "alertmanager": 9093} {
		s.addrs[name] = testenv.FreeAddr(t)
		pairs = append(pairs, fmt.Sprintf("%s:%d", name, port), s.addrs[name])
	}
	s.hosts = strings.NewReplacer(pairs...)
	for _, name := range []string{"spillway", "spillway-demo"} {
		if err := os.Rename(testenv.Build(t, "./cmd/"+name), filepath.Join(s.bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// start runs a service. The entrypoint is that of its image, if it has one.
func (s stack) start(t *testing.T, name string, entrypoint ...string) {
	t.Helper()
	root, svc, addr := t.TempDir(), s.Services[name], s.addrs[name]
	absolutePath := regexp.MustCompile(`(=|")(/\w)`)
	local := func(text string) string {
		return absolutePath.ReplaceAllString(s.hosts.Replace(text), "${1}"+root+"${2}")
	}
	for _, m := range s.mounts(name) {
		data, err := os.ReadFile(m.Source)
		if err != nil {
			t.Fatal(err)
		}
		text := local(string(data))
		dir := filepath.Join(root, filepath.Dir(m.Target))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		testenv.WriteFile(t, dir, filepath.Base(m.Target), text)
	}

	argv := entrypoint
	for _, arg := range svc.Command {
		argv = append(argv, local(arg))
	}
	if host, port, _ := net.SplitHostPort(addr); name == "redis" {
		argv = append(argv, "--bind", host, "--port", port)
	} else if addr != "" {
		argv = append(argv, "--web.listen-address="+addr)
	}
	program := filepath.Join(s.bin, argv[0])
	if svc.Image != "" {
		program = testenv.Need(t, argv[0])
	}
	cmd := exec.Command(program, argv[1:]...)
	cmd.Dir, cmd.Env = root, []string{"PATH=" + s.bin}
	for variable, value := range svc.Environment {
		cmd.Env = append(cmd.Env, variable+"="+local(value))
	}
	if process := testenv.Start(t, cmd); addr != "" {
		process.WaitListening(t, addr)
	}
}
