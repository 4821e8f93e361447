package promquery_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/promquery"
	"github.com/spillway/spillway/internal/testenv"
)

// startSecond starts another Prometheus, and returns its address. It waits only until that listens.
func startSecond(t *testing.T, config, webConfig string) string {
	dir, addr := t.TempDir(), testenv.FreeAddr(t)
	testenv.Start(t, exec.Command(testenv.Need(t, "prometheus"), "--web.listen-address="+addr, "--storage.tsdb.path="+dir+"/data",
		"--config.file="+testenv.WriteFile(t, dir, "config.yml", config), "--web.config.file="+testenv.WriteFile(t, dir, "web.yml", webConfig),
	)).WaitListening(t, addr)
	return addr
}

func awaitReady(t *testing.T, cfg promquery.Config) {
	cfg.Jobs = "vector(1)"
	src := open(t, cfg)
	testenv.Eventually(t, time.Minute, "Prometheus to answer", func() bool {
		_, err := src.Read(t.Context())
		return err == nil
	})
}

func TestTLSAndBasicAuthentication(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // Its certificate is one that no system trusts.
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	const hash = "$2y$04$UxvEu6oePZujznWnt8LC4eszNnFADjpp7JsemTqO7hWo5YoZABfLq" // Of sourcetest.Password, by bcrypt.
	write := func(kind string, der []byte) string {
		return testenv.WriteFile(t, t.TempDir(), "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	certFile, keyFile := write("CERTIFICATE", donor.Certificate().Raw), write("PRIVATE KEY", key)
	addr := startSecond(t, "", fmt.Sprintf(`
tls_server_config: {cert_file: %q, key_file: %q, client_auth_type: RequireAnyClientCert}
basic_auth_users: {spillway: %q}
`, certFile, keyFile, hash))

	good := promquery.Config{
		URL: "https://spillway:" + sourcetest.Password + "@" + addr, Jobs: "vector(1)", CAFile: certFile, CertFile: certFile, KeyFile: keyFile,
	}
	with := func(change func(*promquery.Config)) promquery.Config {
		cfg := good
		change(&cfg)
		return cfg
	}
	awaitReady(t, good)
	sourcetest.Read(t, open(t, with(func(c *promquery.Config) { c.CAFile, c.InsecureSkipVerify = "", true })))
	for cause, change := range map[string]func(*promquery.Config){
		"set ca_file": func(c *promquery.Config) { c.CAFile = "" },
		"401":         func(c *promquery.Config) { c.URL = "https://other:" + sourcetest.Password + "@" + addr },
		"ask Prom":    func(c *promquery.Config) { c.CertFile, c.KeyFile = "", "" },
	} {
		sourcetest.Fails(t, open(t, with(change)), cause)
	}
}

// Prometheus has no tokens of its own, so a proxy checks them.
func bearerToken(t *testing.T, s *system) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.prometheus.Addr})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Authorization") {
		case "Bearer " + sourcetest.Password:
			http.StripPrefix("/prometheus", proxy).ServeHTTP(w, r)
		case "":
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			http.Error(w, r.Header.Get("Authorization"), http.StatusForbidden)
		}
	}))
	defer front.Close()
	with := func(token string) promquery.Config {
		return promquery.Config{URL: front.URL + "/prometheus/", Token: token, Jobs: "vector(1)"}
	}
	sourcetest.Read(t, open(t, with(sourcetest.Password+"\n")))
	sourcetest.Fails(t, open(t, with("old-"+sourcetest.Password)), "403")
	sourcetest.Fails(t, open(t, with("")), "redirect")
}

// A Prometheus that reads from two others goes on, with a warning, when one is down.
func partialResult(t *testing.T, s *system) {
	s.add("mail", 1, 0, 0)
	link := sourcetest.NewLink(t, s.prometheus.Addr)
	cfg := promquery.Config{Jobs: s.config().Jobs, URL: "http://" + startSecond(t, fmt.Sprintf(`
remote_read:
  - {url: "%s/api/v1/read", read_recent: true}
  - {url: "http://%s/api/v1/read", read_recent: true}
`, s.prometheus.URL, link.Addr), "")}
	awaitReady(t, cfg)
	sourcetest.Read(t, open(t, cfg))
	link.Cut()
	sourcetest.Fails(t, open(t, cfg), "may be partial")
}
