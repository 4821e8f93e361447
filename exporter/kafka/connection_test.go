package kafka

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

func TestSASL(t *testing.T) {
	t.Parallel()
	mechanisms := []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}
	options := []kfake.Opt{kfake.EnableSASL()}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.Superuser(mechanism, mechanism, sourcetest.Password))
	}
	c := startClusterWith(t, []kgo.Opt{kgo.SASL(plain.Auth{User: "PLAIN", Pass: sourcetest.Password}.AsMechanism())}, options...)
	expect := expecter(t)
	c.subscribe("mail", 1)
	c.produce(c.client, "mail", 0, time.Hour)
	for _, mechanism := range mechanisms {
		expect(c.open(Config{SASL: mechanism, Username: mechanism, Password: sourcetest.Password}), queue{Jobs: 1, Latency: time.Hour})
		sourcetest.Fails(t, c.open(Config{SASL: mechanism, Username: mechanism, Password: sourcetest.Password + "!"}), "password")
	}
	sourcetest.Fails(t, c.open(Config{}), "sasl")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	// Its certificate is its own authority, and is valid for 127.0.0.1.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	pair := lender.TLS.Certificates[0]
	keyDER, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	both := testenv.WriteFile(t, t.TempDir(), "both.pem", cert+key)

	c := startClusterWith(t, []kgo.Opt{kgo.DialTLSConfig(&tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{pair}})},
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert, VerifyConnection: func(s tls.ConnectionState) error {
			if !bytes.Equal(s.PeerCertificates[0].Raw, pair.Certificate[0]) {
				return errors.New("unknown client")
			}
			return nil
		}}))
	expect := expecter(t)
	c.subscribe("mail", 1)
	c.produce(c.client, "mail", 0, time.Hour)
	for _, cfg := range []Config{
		{TLSCA: both, TLSCert: both},
		{TLSCA: strings.ReplaceAll(cert, "\n", `\n`), TLSCert: cert, TLSKey: key},
		{InsecureSkipVerify: true, TLSCert: both},
	} {
		expect(c.open(cfg), queue{Jobs: 1, Latency: time.Hour})
	}
	sourcetest.Fails(t, c.open(Config{TLS: true}), "unknown authority")
	sourcetest.Fails(t, c.open(Config{Brokers: []string{"kafka+ssl://" + strings.Join(c.ListenAddrs(), ",SSL://")}}), "unknown authority")
	sourcetest.Fails(t, c.open(Config{TLSCA: both}), "")
	sourcetest.Fails(t, c.open(Config{}), "")
}

func TestBadSettings(t *testing.T) {
	const password = sourcetest.Password
	for cause, change := range map[string]func(*Config){
		"brokers is empty":     func(c *Config) { c.Brokers = nil },
		"entry 2 of brokers":   func(c *Config) { c.Brokers = []string{"[::1]:9092, kafka://me:" + password + "@host:9092"} },
		"group is empty":       func(c *Config) { c.Group = "" },
		"a topic's name":       func(c *Config) { c.Topics = []string{"mail-*"} },
		"earliest or latest":   func(c *Config) { c.OffsetReset = "none" },
		"read_committed or":    func(c *Config) { c.IsolationLevel = "serializable" },
		"SASL takes both":      func(c *Config) { c.SASL, c.Password = "plain", password },
		"plain, scram-sha-256": func(c *Config) { c.Username, c.Password = "me", password },
		"tls_ca holds no":      func(c *Config) { c.TLSCA = "-----BEGIN " + password },
		"tls_key: want PEM":    func(c *Config) { c.TLSCert, c.TLSKey = "-----BEGIN", password },
		"not encrypted":        func(c *Config) { c.TLSCert = "-----BEGIN " + password },
	} {
		cfg := Config{Brokers: []string{"127.0.0.1:1"}, Group: group}
		change(&cfg)
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), password) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
