package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spillway/spillway/internal/base/secret"
)

// A client calls a running Spillway.
type client struct {
	// flag is the one that gave the address.
	base, flag string
}

func defineClient(cmd *kingpin.CmdClause, p *program) *client {
	c := &client{flag: "--url"}
	local := "http://127.0.0.1:" + p.Env.First("PORT").Or(defaultPort).Text
	cmd.Flag("url", "Address of a running Spillway. ($SPILLWAY_URL)").PlaceHolder(local).
		Default(p.Env.First("SPILLWAY_URL").Or(local).Text).StringVar(&c.base)
	return c
}

// call returns the body of a successful reply.
func (c *client) call(ctx context.Context, method, path string, query url.Values, token string) ([]byte, error) {
	base := c.base
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	u, err := secret.ParseURL(base)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.flag, err)
	}
	u = u.JoinPath(path)
	u.RawQuery = query.Encode()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, u.String(), nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("no Spillway answers at %s; give its address with %s: %w", secret.URL(base), c.flag, errors.Unwrap(err))
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 256<<20))
	if err != nil || resp.StatusCode == http.StatusOK {
		return body, err
	}
	var refusal struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(body, &refusal) != nil || refusal.Error == "" {
		return nil, fmt.Errorf("%s answered %s; is it a Spillway scaler?", secret.URL(base), resp.Status)
	}
	return nil, errors.New(refusal.Error)
}
