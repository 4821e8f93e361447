package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/pace"
	"github.com/spillway/spillway/scaler"
)

// maxAPIReply has room for a list of some thousand workers, each with its settings.
const maxAPIReply = 32 << 20

// errNotSent marks a call that ended before its request left this process.
var errNotSent = errors.New("held back for the platform's rate limit")

// An API is a platform's JSON API. It makes each call once, as the scaler retries.
type API struct {
	Base *url.URL
	// Token follows Scheme in the header Authorization.
	Scheme, Token string
	// Fixes has the statuses that only a person can mend, and says how.
	Fixes map[int]string
	Pacer *pace.Pacer
	// Transport is nil for the default one.
	Transport http.RoundTripper
}

// A Call is one request. Its path is escaped already, and its body may be nil.
type Call struct {
	Method, Path string
	Query        url.Values
	Body         any
	Limit        pace.Limit
}

// A StatusError is a reply outside 2xx.
type StatusError struct {
	Status  int
	message string
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("status %d %s: %s", e.Status, http.StatusText(e.Status), e.message), ": ")
}

// Status returns the status of the reply that err is about, or 0 if there was none.
func Status(err error) int {
	if reply, ok := errors.AsType[*StatusError](err); ok {
		return reply.Status
	}
	return 0
}

// Refused reports whether a call that failed with err certainly changed nothing.
func Refused(err error) bool {
	status := Status(err)
	network, _ := errors.AsType[*net.OpError](err)
	return status/100 == 4 && status != http.StatusRequestTimeout || errors.Is(err, errNotSent) || network != nil && network.Op == "dial"
}

// NotApplied marks the error of a write that changed nothing, unless it has a mark.
func NotApplied(err error) error {
	if errors.Is(err, scaler.ErrRejected) || errors.Is(err, scaler.ErrMaintenance) {
		return err
	}
	return fmt.Errorf("%w: %w", scaler.ErrNotApplied, err)
}

// Do makes a call, and decodes its reply into a pointer, if that is not nil.
func (a *API) Do(ctx context.Context, call Call, into any) error {
	req, err := a.request(ctx, call)
	if err != nil {
		return err
	}
	if err := a.Pacer.Wait(ctx, call.Limit); err != nil {
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	// A redirect would carry the token along, or turn a POST into a GET that succeeds.
	client := http.Client{Transport: a.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAPIReply))
	switch {
	case resp.StatusCode/100 != 2:
		return a.failure(resp.StatusCode, reply)
	case into == nil:
		return nil
	case err != nil:
		return fmt.Errorf("read the reply, of at most %d bytes: %w", maxAPIReply, err)
	}
	if err := json.Unmarshal(reply, into); err != nil {
		return fmt.Errorf("the reply is not what the API gives, so check api_url: %w", err)
	}
	return nil
}

func (a *API) request(ctx context.Context, call Call) (*http.Request, error) {
	var body bytes.Buffer
	if call.Body != nil {
		if err := json.NewEncoder(&body).Encode(call.Body); err != nil {
			return nil, err
		}
	}
	address := a.Base.JoinPath(call.Path)
	address.RawQuery = call.Query.Encode()
	req, err := http.NewRequestWithContext(ctx, call.Method, address.String(), &body)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{
		"User-Agent": {"spillway"}, "Authorization": {a.Scheme + " " + a.Token},
		"Accept": {"application/json"}, "Content-Type": {"application/json"},
	}
	return req, nil
}

func (a *API) failure(status int, reply []byte) error {
	var body struct{ Error, Message string }
	_ = json.Unmarshal(reply, &body) // A router's error page is not JSON: the status must do.
	err := &StatusError{status, Excerpt(body.Error+" "+body.Message, strings.Split(a.Token, ",")...)}
	if fix := a.Fixes[status]; fix != "" {
		return fmt.Errorf("%w with %w: %s", scaler.ErrRejected, err, fix)
	}
	return err
}

// AwaitChange reads until a write shows. Until then the next read could give the old
// count, which the scaler would take for a person's change. Its error leaves the
// outcome open, and so wraps none of those that it met.
func AwaitChange(ctx context.Context, shows func() (bool, error)) error {
	const first, longest, tries = 250 * time.Millisecond, 4 * time.Second, 8
	why := "the platform still shows the old count"
	for try := range tries {
		done, err := shows()
		if done && err == nil {
			return nil
		} else if err != nil && ctx.Err() == nil {
			why = err.Error()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the change was accepted, but is not confirmed: %s: %w", why, ctx.Err())
		case <-time.After(min(first<<try, longest)):
		}
	}
	return errors.New("the change was accepted, but is not confirmed: " + why)
}
