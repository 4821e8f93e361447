package testenv

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// Get returns the status and body of a reply, or 0 and the error if there is none.
func Get(t testing.TB, url string) (status int, body string) {
	t.Helper()
	return Request(t, http.MethodGet, url, "", "")
}

// Request is Get for any method, with a bearer token and a body if they are not empty.
func Request(t testing.TB, method, url, token, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err.Error()
	}
	return resp.StatusCode, string(reply)
}
