package compose_test

import (
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
)

var pinned = regexp.MustCompile(`:v?\d+\.\d+\.\d+`)

func TestServicesArePinnedLocalAndComplete(t *testing.T) {
	p, dockerfile := loadProject(t), testenv.ReadFile(t, "Dockerfile")
	for name, s := range p.Services {
		if s.Image == "" && !strings.Contains(dockerfile, " AS "+s.Build.Target+"\n") {
			t.Errorf("%s: the Dockerfile has no stage %q", name, s.Build.Target)
		}
		if s.Image != "" && !pinned.MatchString(s.Image) {
			t.Errorf("%s: %s has no exact version", name, s.Image)
		}
		for _, port := range s.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s: the port %d is published beyond loopback", name, port.Target)
			}
		}
		for _, m := range p.mounts(name) {
			if _, err := os.Stat(m.Source); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

// The Go image does not fetch a newer toolchain by itself.
func TestImageHasTheModulesGo(t *testing.T) {
	needed := regexp.MustCompile(`(?m)^go (\S+)`).FindStringSubmatch(testenv.ReadFile(t, "go.mod"))[1]
	image := regexp.MustCompile(` golang:([\d.]+)-`).FindStringSubmatch(testenv.ReadFile(t, "Dockerfile"))[1]
	if version.Compare("go"+image, "go"+needed) < 0 {
		t.Errorf("the Dockerfile builds with Go %s, and go.mod asks for %s", image, needed)
	}
}

func TestGrafanaIsLedToTheDashboardsAndPrometheus(t *testing.T) {
	p := loadProject(t)
	// read returns the one file that matches a pattern in Grafana's container.
	read := func(pattern string) []byte {
		t.Helper()
		for _, m := range p.mounts("grafana") {
			if files, _ := filepath.Glob(filepath.Join(m.Source, filepath.Base(pattern))); m.Target == filepath.Dir(pattern) && len(files) == 1 {
				if data, err := os.ReadFile(files[0]); err == nil {
					return data
				}
			}
		}
		t.Fatalf("no one file is mounted at %s", pattern)
		return nil
	}
	var files struct {
		Providers   []struct{ Options struct{ Path string } }
		Datasources []struct {
			URL      string
			JSONData map[string]string `yaml:"jsonData"`
		}
		Global map[string]string
	}
	for _, data := range [][]byte{
		read("/etc/grafana/provisioning/dashboards/*.yml"), read("/etc/grafana/provisioning/datasources/*.yml"),
		[]byte(testenv.ReadFile(t, "rules/prometheus.yml")),
	} {
		if err := yaml.Unmarshal(data, &files); err != nil {
			t.Fatal(err)
		}
	}

	read(files.Providers[0].Options.Path + "/spillway-overload.json")
	read(p.Services["grafana"].Environment["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
	source := files.Datasources[0]
	if want := fmt.Sprintf("http://prometheus:%d", p.Services["prometheus"].Ports[0].Target); source.URL != want {
		t.Errorf("the data source is %s, want %s", source.URL, want)
	}
	if got, want := source.JSONData["timeInterval"], files.Global["scrape_interval"]; got != want {
		t.Errorf("Grafana takes the scrape interval for %s, and it is %s", got, want)
	}
}
