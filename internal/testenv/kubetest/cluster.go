// Package kubetest runs a real kube-apiserver and etcd on loopback, with RBAC
// on. There are no controllers and no nodes, so no pod ever starts.
package kubetest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/spillway/spillway/internal/testenv"
)

// Admin is the token of a user who may do anything.
const Admin = "admin-token"

// A Cluster is an API server and its store.
type Cluster struct {
	URL string
	// Transport trusts the server's certificate.
	Transport *http.Transport
	// Certificate serves 127.0.0.1, and every Kubeconfig trusts it.
	Certificate tls.Certificate
	certFile    string
}

// Start runs an empty cluster until the test ends.
func Start(t testing.TB) *Cluster {
	t.Helper()
	etcd, apiserver := testenv.Need(t, "etcd"), testenv.Need(t, "kube-apiserver")
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	must(t, err)
	addr, roots := testenv.FreeAddr(t), x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	c := &Cluster{
		URL:       "https://" + addr,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}},
		certFile:  write(t, certPEM),
	}
	t.Cleanup(c.Transport.CloseIdleConnections)
	c.Certificate, err = tls.X509KeyPair(certPEM, keyPEM)
	must(t, err)

	store, peer := testenv.FreeAddr(t), "http://"+testenv.FreeAddr(t)
	testenv.Start(t, exec.Command(etcd, "--data-dir", t.TempDir(), "--unsafe-no-fsync", "--log-level", "error",
		"--listen-client-urls", "http://"+store, "--advertise-client-urls", "http://"+store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
	)).WaitListening(t, store)

	host, port, _ := net.SplitHostPort(addr)
	signingFile := write(t, signingKey)
	server := testenv.Start(t, exec.Command(apiserver, "--etcd-servers", "http://"+store,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--tls-cert-file", c.certFile, "--tls-private-key-file", write(t, keyPEM),
		"--authorization-mode", "RBAC", "--token-auth-file", write(t, []byte(Admin+",admin,1,system:masters\n")),
		"--service-account-issuer", c.URL, "--service-account-key-file", signingFile, "--service-account-signing-key-file", signingFile,
		"--service-cluster-ip-range", "10.0.0.0/24"))
	t.Cleanup(server.Kill) // A graceful stop takes many seconds.
	server.WaitListening(t, addr)
	testenv.Eventually(t, 3*time.Minute, "kube-apiserver to be ready", func() bool {
		status, _, _ := c.send(t, Admin, http.MethodGet, "/readyz", "")
		return status == http.StatusOK
	})
	return c
}

// Status makes a request with token, and returns its status. The body is YAML
// or JSON, and a merge patch if the method is PATCH.
func (c *Cluster) Status(t testing.TB, token, method, path, body string) int {
	t.Helper()
	status, _, err := c.send(t, token, method, path, body)
	must(t, err)
	return status
}

// Do is Status for a request that must succeed. It decodes the reply into
// the pointer into, unless that is nil.
func (c *Cluster) Do(t testing.TB, token, method, path, body string, into any) {
	t.Helper()
	status, reply, err := c.send(t, token, method, path, body)
	if err != nil || status/100 != 2 {
		t.Fatalf("%s %s: %d %s %v", method, path, status, reply, err)
	}
	if into != nil {
		must(t, json.Unmarshal(reply, into))
	}
}

func (c *Cluster) send(t testing.TB, token, method, path, body string) (int, []byte, error) {
	req, err := http.NewRequestWithContext(t.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	return resp.StatusCode, reply, err
}

// Token returns a token of a service account.
func (c *Cluster) Token(t testing.TB, namespace, account string) string {
	t.Helper()
	var reply struct{ Status struct{ Token string } }
	c.Do(t, Admin, http.MethodPost, "/api/v1/namespaces/"+namespace+"/serviceaccounts/"+account+"/token", "spec: {}", &reply)
	return reply.Status.Token
}

// Kubeconfig writes a file whose one context, "test", reaches server, and
// returns its path. The user is a YAML mapping, such as "{token: abc}".
func (c *Cluster) Kubeconfig(t testing.TB, server, namespace, user string) string {
	t.Helper()
	return write(t, fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: %q}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: %s}]
`, namespace, server, c.certFile, user))
}

func write(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
