package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/spillway/spillway/internal/base/setting"
)

// maxBatchBytes is the most that one batch may take once it is decompressed.
const maxBatchBytes = 64 << 20

var brokerAddress = regexp.MustCompile(`^(?i:(kafka|plaintext|sasl_plaintext|kafka\+ssl|ssl|sasl_ssl)://)?((?:[-\w.]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?)/?$`)

// items splits a list's entries at commas, so that one variable can hold them all.
func items(list []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(list, " "), ",", " "))
}

// newClient does not connect.
func newClient(cfg Config) (*kgo.Client, error) {
	var seeds []string
	secure := cfg.TLS || cfg.InsecureSkipVerify || cfg.TLSCA+cfg.TLSCert+cfg.TLSKey != ""
	for i, text := range items(cfg.Brokers) {
		match := brokerAddress.FindStringSubmatch(text)
		if match == nil { // The text is left out, as it may hold a password.
			return nil, fmt.Errorf("entry %d of brokers is not allowed: want host:port, and any credentials in username and password", i+1)
		}
		seeds, secure = append(seeds, match[2]), secure || strings.HasSuffix(strings.ToLower(match[1]), "ssl")
	}
	if len(seeds) == 0 {
		return nil, errors.New("brokers is empty: want the host:port of one or more")
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.ClientID("spillway"), kgo.DisableClientMetrics(), kgo.MaxDecompressBatchBytes(maxBatchBytes),
		// By default it tries until the read's deadline, and the cause would be lost.
		kgo.RequestRetries(2), kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
	}
	if secure {
		config, err := tlsConfig(cfg)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	if cfg.SASL+cfg.Username+cfg.Password != "" {
		mechanism, err := saslMechanism(cfg)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return kgo.NewClient(options...)
}

func saslMechanism(cfg Config) (sasl.Mechanism, error) {
	if cfg.Username == "" || cfg.Password == "" {
		return nil, errors.New("username or password is empty: SASL takes both")
	}
	switch setting.Word(cfg.SASL) {
	case "plain":
		return plain.Auth{User: cfg.Username, Pass: cfg.Password}.AsMechanism(), nil
	case "scram_sha_256":
		return scram.Auth{User: cfg.Username, Pass: cfg.Password}.AsSha256Mechanism(), nil
	case "scram_sha_512":
		return scram.Auth{User: cfg.Username, Pass: cfg.Password}.AsSha512Mechanism(), nil
	}
	return nil, setting.Invalid("sasl", cfg.SASL, "plain, scram-sha-256 or scram-sha-512")
}

func tlsConfig(cfg Config) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: cfg.InsecureSkipVerify}
	if cfg.TLSCA != "" {
		authorities, err := readPEM("tls_ca", cfg.TLSCA)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("tls_ca holds no certificate: want PEM, not a Java trust store")
		}
	}
	if cfg.TLSCert+cfg.TLSKey != "" {
		if _, err := clientCertificate(cfg); err != nil {
			return nil, err
		}
		// The files are read for each connection, so a renewed certificate needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return clientCertificate(cfg) }
	}
	return config, nil
}

func clientCertificate(cfg Config) (*tls.Certificate, error) {
	cert, certErr := readPEM("tls_cert", cfg.TLSCert)
	key, keyErr := readPEM("tls_key", cmp.Or(cfg.TLSKey, cfg.TLSCert))
	if err := cmp.Or(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("tls_cert and tls_key: want PEM, with a key that is not encrypted: %w", err)
	}
	return &pair, nil
}

// readPEM takes PEM text, as platforms put it in a variable, or the path of a file.
func readPEM(key, value string) ([]byte, error) {
	if strings.Contains(value, "-----BEGIN") {
		return []byte(strings.ReplaceAll(value, `\n`, "\n")), nil
	}
	data, err := os.ReadFile(value)
	if failure, ok := errors.AsType[*fs.PathError](err); ok { // Its path may be a key in another form.
		return nil, fmt.Errorf("%s: want PEM text, or the path of a file with it: %w", key, failure.Err)
	}
	return data, err
}
