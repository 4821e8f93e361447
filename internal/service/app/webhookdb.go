package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/redisconn"
	"github.com/spillway/spillway/internal/base/setting"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

// webhookDBEvent returns a way to look for an event that WebhookDB's autoscaler
// left open, or nil for a target that it could not have scaled.
func (a *App) webhookDBEvent(cfg *config.Config, t config.Target) func(context.Context) (*scaler.Inherited, error) {
	i := slices.IndexFunc(cfg.Sources, func(s config.Source) bool { return s.Name == t.Source })
	if t.Provider.Pool.WebhookDBKey == "" || i < 0 || cfg.Sources[i].WebhookDBPrefix == nil {
		return nil
	}
	source := cfg.Sources[i]
	conn, _, err := source.Redis()
	if err != nil {
		return nil // A scaler on its own need not be given the source's URL.
	}
	prefix := source.WebhookDBPrefix(source.Settings)
	return func(ctx context.Context) (*scaler.Inherited, error) {
		event, err := readWebhookDB(ctx, conn, prefix, t.Provider.Pool.WebhookDBKey)
		if err != nil && !a.opts.Exporter && conn.URL != a.state.URL {
			// Nor need it be able to reach that Redis.
			a.opts.Logger.Warn("Could not look for an event of WebhookDB's; the present count is the baseline", "target", t.Name, "err", err)
			return nil, nil
		}
		return event, err
	}
}

func readWebhookDB(ctx context.Context, conn store.Config, prefix, baselineKey string) (*scaler.Inherited, error) {
	client, err := redisconn.Open(conn.URL, conn.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	keys := []string{prefix + baselineKey, prefix + "depth", prefix + "last_alerted"}
	values, err := client.MGet(ctx, keys...).Result()
	if err != nil || values[0] == nil {
		return nil, redisconn.Explain(err)
	}

	baseline, err := setting.Int(keys[0], fmt.Sprint(values[0]))
	if err != nil {
		return nil, fmt.Errorf("%w; correct or delete that Redis key", err)
	}
	// The baseline is what matters: the other two only time the next step.
	event := &scaler.Inherited{Baseline: baseline}
	event.Depth, _ = setting.Int(keys[1], fmt.Sprint(values[1]))
	if seconds, err := setting.Float(keys[2], fmt.Sprint(values[2])); err == nil && seconds > 0 && seconds < 1e11 {
		event.LastScaleUp = time.UnixMilli(int64(seconds * 1000))
	}
	return event, nil
}
