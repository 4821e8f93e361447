package render

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/scaler/internal/remote"
)

// largestPage is the most services that Render lists at once.
const largestPage = 100

// listWorkers returns the background workers that the key reaches.
func listWorkers(ctx context.Context, s setting.Section, env setting.Env) ([]kind.FoundPool, error) {
	var cfg Config
	token := env.First("RENDER_API_KEY")
	s = s.WithDefault("token", token)
	if err := setting.Decode(s, &cfg); err != nil || cfg.Token == "" || cfg.Service != "" {
		return nil, err
	}
	cfg.Service = "srv-0" // The list is of no one service.
	made, err := New(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, s.Wrap(err)
	}
	var page []struct{ Service service }
	query := url.Values{"type": {"background_worker"}, "includePreviews": {"false"}, "limit": {strconv.Itoa(largestPage)}}
	if err := made.(*provider).api.Do(ctx, remote.Call{Method: http.MethodGet, Path: "services", Query: query, Limit: readLimit()}, &page); err != nil {
		return nil, fmt.Errorf("list the background workers on Render: %w", err)
	}
	var pools []kind.FoundPool
	for _, item := range page {
		if found, details := item.Service, item.Service.ServiceDetails; details.NumInstances != nil && !found.suspended() {
			p := kind.FoundPool{
				Name: found.Name, Workers: found.count(), MaxWorkers: maxInstances,
				Command:  details.EnvSpecificDetails.StartCommand + details.EnvSpecificDetails.DockerCommand,
				Settings: []kind.Setting{kind.Literal("service", found.ID), kind.Variable("token", token.From)},
			}
			p.Notes = []string{"Guess: this service belongs to this app. The key reaches those of other apps and environments too."}
			if details.Autoscaling.Enabled {
				p.Notes = append(p.Notes, "Render's own autoscaling is on. Turn it off before you run check.")
			}
			pools = append(pools, p)
		}
	}
	if len(page) == largestPage {
		err = fmt.Errorf("only the first %d background workers were looked at", largestPage)
	}
	return pools, err
}
