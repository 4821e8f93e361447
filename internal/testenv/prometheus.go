package testenv

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// A Server is a real Prometheus or Alertmanager.
type Server struct {
	*Process
	Addr string
	URL  string
	argv []string
}

// StartPrometheus starts a Prometheus on config, with rules in the file
// spillway.rules.yml beside it.
func StartPrometheus(t testing.TB, config, rules string) *Server {
	t.Helper()
	dir := t.TempDir()
	WriteFile(t, dir, "spillway.rules.yml", rules)
	return startServer(t, Need(t, "prometheus"),
		"--config.file="+WriteFile(t, dir, "prometheus.yml", config), "--storage.tsdb.path="+filepath.Join(dir, "data"))
}

// StartAlertmanager starts an Alertmanager on config, with clustering off.
func StartAlertmanager(t testing.TB, config string) *Server {
	t.Helper()
	dir := t.TempDir()
	return startServer(t, Need(t, "alertmanager", "prometheus-alertmanager"),
		"--config.file="+WriteFile(t, dir, "alertmanager.yml", config), "--storage.path="+dir, "--cluster.listen-address=")
}

func startServer(t testing.TB, argv ...string) *Server {
	t.Helper()
	addr := FreeAddr(t)
	s := &Server{Addr: addr, URL: "http://" + addr, argv: append(argv, "--web.listen-address="+addr)}
	s.Restart(t)
	return s
}

// Restart starts a stopped server again, on the same port and directory.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Process = Start(t, exec.Command(s.argv[0], s.argv[1:]...))
	s.WaitListening(t, s.Addr)
	Eventually(t, time.Minute, s.argv[0]+" to be ready", func() bool {
		status, _ := Get(t, s.URL+"/-/ready")
		return status == http.StatusOK
	})
}
