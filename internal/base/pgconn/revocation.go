package pgconn

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// applyRevocationLists honours sslcrl and sslcrldir, where certificates are checked.
func applyRevocationLists(cfg *pgconn.Config, ways []*pgconn.FallbackConfig) error {
	file, dir := takeOption(cfg, "sslcrl", "PGSSLCRL").value, takeOption(cfg, "sslcrldir", "PGSSLCRLDIR").value
	if file == "" && dir == "" {
		if file = defaultFile("root.crl"); file == "" {
			return nil
		}
	}
	for _, way := range ways {
		if !usesTLS(way) || way.TLSConfig.InsecureSkipVerify && way.TLSConfig.VerifyPeerCertificate == nil {
			continue
		}
		if _, err := readRevocationLists(file, dir); err != nil {
			return err
		}
		way.TLSConfig.VerifyConnection = func(state tls.ConnectionState) error {
			lists, err := readRevocationLists(file, dir) // They are replaced as they expire.
			if err != nil {
				return err
			}
			return checkNotRevoked(state.PeerCertificates, lists, time.Now())
		}
	}
	return nil
}

func readRevocationLists(file, dir string) ([]*x509.RevocationList, error) {
	var paths []string
	if file != "" {
		paths = append(paths, file)
	}
	if dir != "" {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("sslcrldir: %w", err)
		}
		for _, entry := range entries {
			// Stat follows links, of which a mounted Kubernetes secret is made.
			if info, err := os.Stat(filepath.Join(dir, entry.Name())); err != nil || !info.IsDir() {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	var lists []*x509.RevocationList
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read a revocation list: %w", err)
		}
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "X509 CRL" {
				continue
			}
			list, err := x509.ParseRevocationList(block.Bytes)
			if err != nil {
				return nil, fmt.Errorf("read the revocation list %s: %w", path, err)
			}
			lists = append(lists, list)
		}
	}
	return lists, nil
}

// checkNotRevoked needs a current list from the issuer of the server's certificate,
// which comes first. The lists are the user's own files, and are trusted as they are.
func checkNotRevoked(chain []*x509.Certificate, lists []*x509.RevocationList, now time.Time) error {
	covered := false
	for i, cert := range chain {
		isCert := func(e x509.RevocationListEntry) bool { return e.SerialNumber.Cmp(cert.SerialNumber) == 0 }
		for _, list := range lists {
			if !bytes.Equal(list.RawIssuer, cert.RawIssuer) {
				continue
			}
			if slices.ContainsFunc(list.RevokedCertificateEntries, isCert) {
				return fmt.Errorf("the certificate %.100q is revoked", cert.Subject)
			}
			covered = covered || i == 0 && (list.NextUpdate.IsZero() || now.Before(list.NextUpdate))
		}
	}
	if !covered {
		return errors.New("there is no current revocation list from the issuer of the server's certificate: check sslcrl and sslcrldir")
	}
	return nil
}
