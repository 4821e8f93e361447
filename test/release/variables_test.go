package release_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/internal/testenv"
)

// An effect is an entry of testdata/variables.yml, which explains the fields.
type effect struct {
	Set, Command, Config string
	With, Shows          []string
}

func variables(t *testing.T, p product) {
	var effects []effect
	decoder := yaml.NewDecoder(strings.NewReader(read(t, "testdata/variables.yml")))
	decoder.KnownFields(true)
	must(t, decoder.Decode(&effects))
	for _, e := range effects {
		name, _, _ := strings.Cut(e.Set, "=")
		t.Run(name, func(t *testing.T) {
			if missing := e.observe(t, p); len(missing()) == 0 {
				t.Fatalf("%q shows even without the variable, so the check cannot fail", e.Shows)
			}
			missing := e.observe(t, p, e.Set)
			testenv.Eventually(t, patience, fmt.Sprintf("%s to have its effect, %q", e.Set, e.Shows), func() bool { return len(missing()) == 0 })
		})
	}
}

// observe runs the command with further variables. The function that it returns
// says which of the texts do not show.
func (e effect) observe(t *testing.T, p product, more ...string) (missing func() []string) {
	t.Helper()
	s := newSite(t, p)
	s.enqueue("", "default")
	s.enqueue("shop:", "mail")
	s.config(e.Config)
	// $UNUSED is for the command to listen on. Nothing listens on $NOWHERE or $ELSEWHERE.
	addrs := strings.NewReplacer("$NOWHERE", testenv.FreeAddr(t), "$ELSEWHERE", testenv.FreeAddr(t), "$UNUSED", testenv.FreeAddr(t), "$REDIS", s.redis.URL)
	s.kubeconfig(addrs.Replace("http://$NOWHERE"))
	for _, pair := range slices.Concat(e.With, more) {
		s.env = append(s.env, addrs.Replace(pair))
	}
	v := s.launch(strings.Fields(addrs.Replace(cmp.Or(e.Command, "run")))...)

	return func() []string {
		webhook, _ := testenv.Request(t, http.MethodPost, v.url+"/webhook", webhookToken, `{"alerts":[]}`)
		scrape, metrics := testenv.Get(t, v.url+"/metrics")
		written, _ := os.ReadFile(filepath.Join(s.dir, "written"))
		seen := fmt.Sprintf("webhook %d\nscrape %d\nended %t\nkeys %s\n", webhook, scrape, v.ended(), s.redis.Client.Keys(t.Context(), "*").Val()) +
			metrics + v.get("/api/v1/targets") + v.Output() + string(written)
		return slices.DeleteFunc(slices.Clone(e.Shows), func(text string) bool { return strings.Contains(seen, addrs.Replace(text)) })
	}
}
