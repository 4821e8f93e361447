// Package httpapi scales a pool through the user's own HTTP endpoint.
package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// Config holds the settings of the kind "http".
type Config struct {
	// URL is the base of the paths workers, scale_up and scale_down.
	URL string `yaml:"url"`
	// Token, if set, is sent as a bearer token.
	Token string `yaml:"token"`
	// Timeout bounds each request. The default is 10s.
	Timeout time.Duration `yaml:"timeout"`
	// RemoveBy says that scale_down removes the workers in its body's "remove", and how they
	// are to be named there: "host", or "process" for host:pid.
	RemoveBy string `yaml:"remove_by"`
}

type provider struct {
	base     *url.URL
	token    string
	timeout  remote.Timeout
	removeBy remote.RemoveBy
	client   *http.Client
	log      *slog.Logger
}

// request is the body of a write.
type request struct {
	Target   string   `json:"target"`
	Workers  int      `json:"workers"`
	Previous int      `json:"previous_workers"`
	Baseline int      `json:"baseline"`
	Depth    int      `json:"depth"`
	Policy   string   `json:"policy"`
	Remove   []string `json:"remove,omitempty"`
}

// New checks cfg and returns its provider. It makes no request.
func New(cfg Config, log *slog.Logger) (scaler.Provider, error) {
	base, err := remote.URL("url", cfg.URL)
	if err != nil {
		return nil, err
	}
	token, err := remote.Token(cfg.Token)
	if err != nil {
		return nil, err
	}
	timeout, err := remote.NewTimeout(cfg.Timeout)
	if err != nil {
		return nil, err
	}
	removeBy, err := remote.NewRemoveBy(cfg.RemoveBy)
	if err != nil {
		return nil, err
	}
	client := &http.Client{
		Timeout: time.Duration(timeout),
		// A redirect would carry the token along, or turn a POST into a GET that succeeds.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &provider{base: base, token: token, timeout: timeout, removeBy: removeBy, client: client, log: log}, nil
}

// Identity tells the scaler which pool this is.
func (p *provider) Identity() string { return "http " + remote.Address(p.base) }

// Timeout tells the scaler how long a call may take.
func (p *provider) Timeout() time.Duration { return p.timeout.Timeout() }

func (p *provider) Workers(ctx context.Context) (int, error) {
	reply, err := p.call(ctx, http.MethodGet, "workers", nil)
	if err != nil {
		return 0, err
	}
	workers, err := remote.Count(reply, p.token)
	if err != nil {
		return 0, fmt.Errorf("GET %s: %w", p.base.JoinPath("workers"), err)
	}
	return workers, nil
}

func (p *provider) ScaleUp(ctx context.Context, change scaler.Change) error {
	return p.scale(ctx, "scale_up", change, nil)
}

func (p *provider) ScaleDown(ctx context.Context, change scaler.Change) error {
	return p.RemoveWorkers(ctx, change, nil)
}

func (p *provider) WorkerOf(host string, pid int) string { return p.removeBy.WorkerOf(host, pid) }

func (p *provider) RemoveWorkers(ctx context.Context, change scaler.Change, workers []string) error {
	return p.scale(ctx, "scale_down", change, workers)
}

func (p *provider) scale(ctx context.Context, action string, c scaler.Change, remove []string) error {
	body, err := json.Marshal(request{
		Target: c.Target, Workers: c.Workers, Previous: c.Previous, Baseline: c.Baseline, Depth: c.Depth, Policy: c.Policy,
		Remove: remove,
	})
	if err != nil {
		return err
	}
	reply, err := p.call(ctx, http.MethodPost, action, body)
	if err == nil {
		p.log.Debug("The endpoint accepted the change", "action", action, "reply", remote.Excerpt(string(reply), p.token))
	}
	return err
}

func (p *provider) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, p.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "spillway")
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if p.token != "" {
		req.Header.Set("Authorization", "Bearer "+p.token)
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, remote.MaxReply))
	if err != nil {
		return nil, fmt.Errorf("%s %s: read the reply, of at most %d bytes: %w", method, req.URL, remote.MaxReply, err)
	}
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %w", method, req.URL, p.failure(resp.StatusCode, reply))
	}
	return reply, nil
}

func (p *provider) failure(status int, reply []byte) error {
	answer := fmt.Errorf("status %d, %q", status, remote.Excerpt(string(reply), p.token))
	if refusal := remote.Refusal(reply); refusal != nil {
		return fmt.Errorf("%w: %w", refusal, answer)
	}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w: %w: check token", scaler.ErrRejected, answer)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w: %w: check url", scaler.ErrRejected, answer)
	case status/100 == 3:
		return fmt.Errorf("status %d: redirects are not followed, so set url to the final address", status)
	}
	return answer
}
