package heroku

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

const (
	tries      = 3
	tryTimeout = 10 * time.Second
	// Heroku refills its rate limit by one call in 0.8 s, which two waits cover.
	firstWait = 300 * time.Millisecond

	idTypeLimit = "cannot_update_above_limit"
	idAppLimit  = "cannot_run_above_limit"
)

// An apiError is a reply outside 2xx. heroku-go's own error drops the limit,
// and the status too when the body is not JSON.
type apiError struct {
	status  int
	ID      string   `json:"id"`
	Message string   `json:"message"`
	Limit   int      `json:"limit"`
	Size    dynoSize `json:"size"`
}

// A dynoSize is the size of dyno that a limit is for. Heroku gives either its name
// or a number, which appears nowhere else in its API.
type dynoSize struct {
	name     string
	numbered bool
}

func (s *dynoSize) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.name) != nil {
		s.numbered = json.Unmarshal(data, new(float64)) == nil
	}
	return nil // An error would stop the rest of the reply from being read.
}

func (e *apiError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("status %d %s", e.status, http.StatusText(e.status)))
	if e.ID == "" {
		return text
	}
	return fmt.Sprintf("%s (%s: %s)", text, e.ID, e.Message)
}

func (e *apiError) overLimit() bool {
	return e.status == http.StatusUnprocessableEntity && (e.ID == idTypeLimit || e.ID == idAppLimit)
}

// explain marks a refusal that only a person can fix, and says how.
func explain(err error) error {
	reply, ok := errors.AsType[*apiError](err)
	if !ok {
		return err
	}
	var fix string
	switch reply.status {
	case http.StatusUnauthorized:
		fix = "the token is wrong, expired or revoked; make a lasting one with `heroku authorizations:create`"
	case http.StatusPaymentRequired:
		fix = "the account is unverified or has an unpaid invoice; see its billing page"
	case http.StatusForbidden:
		fix = "the token has expired, lacks the write scope, or its user may not scale this app; see `heroku access` and `heroku authorizations`"
	case http.StatusNotFound:
		fix = "no such app or process type; compare app with `heroku apps --all`, and formation with the Procfile of the current release"
	case http.StatusBadRequest, http.StatusNotAcceptable, http.StatusUnprocessableEntity:
		fix = "try the same count with `heroku ps:scale`"
	default:
		return reply
	}
	return fmt.Errorf("%w with %w: %s", scaler.ErrRejected, reply, fix)
}

// retry repeats call after a 429 or 5xx, a few times and within ctx. It also
// reports whether any try met a 5xx, after which a write may have been applied.
// It stands in for heroku-go's retrying transport, which ignores ctx and repeats
// a write without its body.
func retry(ctx context.Context, call func(context.Context) error) (serverFailed bool, err error) {
	for try, wait := 1, firstWait; ; try, wait = try+1, 2*wait {
		tryCtx, cancel := context.WithTimeout(ctx, tryTimeout)
		err = call(tryCtx)
		cancel()
		reply, ok := errors.AsType[*apiError](err)
		if !ok {
			return serverFailed, err
		}
		serverFailed = serverFailed || reply.status >= 500
		if try == tries || (reply.status < 500 && reply.status != http.StatusTooManyRequests) {
			return serverFailed, reply
		}
		select {
		case <-ctx.Done():
			return serverFailed, reply
		case <-time.After(wait + rand.N(wait/2)):
		}
	}
}

// transport sits under heroku-go's, where the status and headers are still
// visible. As a redirect becomes an error here, the token never follows one.
type transport struct {
	token  string
	log    *slog.Logger
	warned sync.Once
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, remote.MaxReply)
	if warning := resp.Header.Get("X-Heroku-Warning"); warning != "" {
		// heroku-go would print it at every poll, through the standard logger.
		resp.Header.Del("X-Heroku-Warning")
		t.warned.Do(func() { t.log.Warn("Heroku sent a warning", "warning", remote.Excerpt(warning, t.token)) })
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	reply := &apiError{status: resp.StatusCode}
	_ = json.NewDecoder(resp.Body).Decode(reply) // A router's error page is not JSON: the status must do.
	reply.ID, reply.Message = remote.Excerpt(reply.ID, t.token), remote.Excerpt(reply.Message, t.token)
	return nil, reply
}
