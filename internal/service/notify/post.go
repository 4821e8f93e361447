package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/common/version"
)

const postTimeout = 10 * time.Second

// errorCode is a reply such as Slack's "no_service". Any other could repeat the URL.
var errorCode = regexp.MustCompile(`^[a-z]{1,20}(_[a-z]{1,20}){1,5}$`)

// An attempt is the result of posting a message once.
type attempt struct {
	// err holds no part of the URL.
	err error
	// rejected says that the same request would fail again.
	rejected bool
	// wait is how long the service asks to be left alone. It may ask that after a success too.
	wait time.Duration
}

// Test sends a test message, once. A nil transport means the default one.
func (r *Receiver) Test(ctx context.Context, transport http.RoundTripper, now time.Time) error {
	return r.post(ctx, transport, testMessage(r.Name, now.UTC()), now.UTC()).err
}

func userAgent() string { return "spillway/" + strings.TrimPrefix(cmp.Or(version.Version, "0"), "v") }

func (r *Receiver) post(ctx context.Context, transport http.RoundTripper, m *message, now time.Time) attempt {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {userAgent()}}
	if r.token != "" {
		header.Set("Authorization", "Bearer "+r.token)
	}
	body, err := r.service.encode(r, m, now, header)
	if err != nil {
		return attempt{err: err, rejected: true}
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return attempt{err: errors.New("its URL is not valid"), rejected: true}
	}
	req.Header = header
	// Following a redirect would turn the POST into a GET, whose 200 delivers nothing.
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return attempt{err: withoutAddress(err)}
	}
	defer func() { _ = resp.Body.Close() }()
	return r.judge(resp, now)
}

func (r *Receiver) judge(resp *http.Response, now time.Time) (a attempt) {
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, 4096)) // The status is what counts.
	code := resp.StatusCode
	if r.service.askedToWait != nil {
		a.wait = r.service.askedToWait(resp)
	}
	if code/100 == 2 {
		return a
	}
	a.wait = max(a.wait, retryAfter(resp.Header.Get("Retry-After"), now))
	a.rejected = code < 500 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests
	text := strings.TrimSpace(fmt.Sprintf("it answered %d %s", code, http.StatusText(code)))
	if word := strings.TrimSpace(string(reply)); errorCode.MatchString(word) && !strings.Contains(r.url.String()+r.token, word) {
		text += " (" + word + ")"
	} else if code/100 == 3 {
		text += ", and a redirect is not followed"
	}
	a.err = errors.New(text)
	return a
}

func retryAfter(value string, now time.Time) time.Duration {
	if at, err := http.ParseTime(value); err == nil {
		return min(at.Sub(now), keptFor)
	}
	return secondsToWait(value)
}

func secondsToWait(text string) time.Duration {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, keptFor.Seconds()) * float64(time.Second))
	}
	return 0
}

// withoutAddress names the cause of a failed request in words of its own. Those of the
// library quote the URL, its host, or a reply that may repeat them.
func withoutAddress(err error) error {
	_, noSuchHost := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	netErr, isNet := errors.AsType[net.Error](err)
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case noSuchHost:
		return errors.New("its host name cannot be resolved")
	case untrusted:
		return errors.New("its TLS certificate is not trusted, has expired, or is for another host")
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("its URL says https, but it speaks plain HTTP")
	case errors.Is(err, context.DeadlineExceeded), isNet && netErr.Timeout():
		return errors.New("it did not answer in time")
	case isErrno:
		return errno
	}
	return errors.New("the connection ended without a valid reply")
}
