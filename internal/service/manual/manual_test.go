package manual_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/service/manual"
	"github.com/spillway/spillway/rules"
)

func get(t *testing.T, path string) *httptest.ResponseRecorder {
	t.Helper()
	reply := httptest.NewRecorder()
	manual.Serve(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return reply
}

func TestEveryLinkFromAnAlertOnLeadsToAHeading(t *testing.T) {
	var links []*url.URL
	add := func(from *url.URL, pattern, text string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			link, err := from.Parse(match[1])
			if err != nil {
				t.Fatal(err)
			}
			links = append(links, link)
		}
	}
	add(&url.URL{}, `runbook_url: (\S+)`, rules.File())
	alerts, pages := len(links), map[string]string{}
	for i := 0; i < len(links); i++ {
		link := links[i]
		if !strings.HasPrefix(link.String(), string(manual.DefaultBase)+"/") {
			if i < alerts {
				t.Errorf("the runbook %s is not Spillway's own", link)
			}
			continue
		}
		if _, seen := pages[link.Path]; !seen {
			reply := get(t, link.Path)
			if reply.Code != http.StatusOK {
				t.Errorf("%s: %d", link, reply.Code)
			}
			pages[link.Path] = reply.Body.String()
			add(link, `<a href="([^"]+)"`, pages[link.Path])
		}
		if link.Fragment != "" && !strings.Contains(pages[link.Path], ` id="`+link.Fragment+`"`) {
			t.Errorf("%s has no such heading", link)
		}
	}
	if alerts < 10 || len(pages) < 5 {
		t.Errorf("only %d alerts and %d pages were seen", alerts, len(pages))
	}
}

func TestPagesInFoldersAreLinkedAndServed(t *testing.T) {
	if index := get(t, "/docs/sources.md"); !strings.Contains(index.Body.String(), `<a href="sources/sidekiq.md"`) {
		t.Error("sources.md has lost its link to sources/sidekiq.md")
	}
	if page := get(t, "/docs/sources/sidekiq.md"); !strings.Contains(page.Body.String(), `<a href="../draining.md"`) {
		t.Errorf("sources/sidekiq.md: %d, with no link to ../draining.md", page.Code)
	}
}

func TestOnlyPagesAreServed(t *testing.T) {
	for _, path := range []string{"/docs/", "/docs/none.md", "/docs/sources", "/docs/docs.go", "/docs/../README.md"} {
		if reply := get(t, path); reply.Code != http.StatusNotFound {
			t.Errorf("%s: %d", path, reply.Code)
		}
	}
}

func TestBase(t *testing.T) {
	const link = string(manual.DefaultBase) + "/docs/runbooks.md#x"
	for text, want := range map[string]string{
		"https://a.test":                     "https://a.test",
		"https://a.test/spillway/":           "https://a.test/spillway",
		"https://a.test/docs/runbooks.md#y":  "https://a.test",
		`https://a.test/{{ "b" }}`:           "https://a.test/%7B%7B%20%22b%22%20%7D%7D",
		"a.test":                             "",
		"javascript:alert(1)":                "",
		"https://user:hunter2@a.test":        "",
		"https://a.test/?token=hunter2":      "",
		"https://a\".test":                   "",
		"https://a.test/\n  severity: other": "",
	} {
		base, err := manual.ParseBase("X", text)
		switch {
		case want == "" && (err == nil || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%q: got %q, %v; want an error without the secret", text, base, err)
		case want != "" && base.Rebase(link) != want+"/docs/runbooks.md#x":
			t.Errorf("%q: got %q, %v", text, base.Rebase(link), err)
		}
	}
}
