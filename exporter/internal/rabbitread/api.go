package rabbitread

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// maxReply has room for more than 100,000 queues.
const maxReply = 64 << 20

// A node is the management API of one member of a cluster. Any of them answers for all.
type node struct {
	address
	client *http.Client
}

func newNode(a address) (*node, error) {
	security, err := a.tls.config()
	if err != nil {
		return nil, fmt.Errorf("the TLS options of url: %w", err)
	}
	return &node{a, &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: security, MaxConnsPerHost: 2,
			TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: time.Minute,
		},
		// A redirect could take the password elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// list fetches the virtual host's queues or consumers. It is the only request that is ever made.
func list[T any](ctx context.Context, n *node, resource, query string) ([]T, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s/api/%s/%s?%s", n.base, resource, url.PathEscape(n.vhost), query), nil)
	if err != nil {
		return nil, err
	}
	password, _ := n.user.Password()
	req.SetBasicAuth(n.user.Username(), password)
	resp, err := n.client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", errors.Unwrap(err), fixFor(err))
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	switch {
	case resp.StatusCode != http.StatusOK:
		return nil, n.refusal(resp.StatusCode)
	case err != nil:
		return nil, err
	case len(body) > maxReply:
		return nil, fmt.Errorf("its list of %s is over %d MiB, which is the limit", resource, maxReply>>20)
	}
	var items []T
	if json.Unmarshal(body, &items) != nil || items == nil {
		return nil, fmt.Errorf("the reply is not a list of %s: check management_url", resource)
	}
	return items, nil
}

// refusal does not quote the reply, which may be anyone's.
func (n *node) refusal(status int) error {
	answer := fmt.Sprintf("it answered %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s: check the password, and that the user has the tag monitoring or management, and access to the virtual host %q", answer, n.vhost)
	case status == http.StatusNotFound:
		return fmt.Errorf("%s: either there is no virtual host %q, or management_url is wrong", answer, n.vhost)
	case status < http.StatusBadRequest:
		return fmt.Errorf("%s: Spillway follows no redirect, so set management_url to the final address", answer)
	}
	return errors.New(answer)
}

func fixFor(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "add ?cacertfile=PATH to url, or set insecure_skip_verify: true"
	}
	return "the plugin rabbitmq_management must be enabled, and management_url set if it listens elsewhere"
}
