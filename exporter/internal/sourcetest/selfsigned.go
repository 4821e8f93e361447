package sourcetest

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

// SelfSigned returns the path of a PEM file with a key, and a certificate for 127.0.0.1 that no system trusts.
func SelfSigned(t testing.TB) string {
	t.Helper()
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return testenv.WriteFile(t, t.TempDir(), "server.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}
