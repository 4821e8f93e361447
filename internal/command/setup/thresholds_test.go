package setup

import (
	"testing"
	"time"
)

func TestThresholdsInNames(t *testing.T) {
	const none = 0
	for name, want := range map[string]time.Duration{
		"within_30_seconds": 30 * time.Second, "within_5_minutes": 5 * time.Minute, "within_1_hour": time.Hour, "within_24_hours": 24 * time.Hour,
		"5m": 5 * time.Minute, "30s": 30 * time.Second, "1h30m": 90 * time.Minute, "1.5h": 90 * time.Minute, "5_minutes": 5 * time.Minute, "5M": 5 * time.Minute,
		"within-30-seconds": 30 * time.Second, "Within 5 Minutes": 5 * time.Minute, "within5Minutes": 5 * time.Minute, "withinFiveMinutes": 5 * time.Minute,
		"within_an_hour": time.Hour, "within_1_hour_high_memory": time.Hour, "app_production_within_2_days": 48 * time.Hour, "within_1d": 24 * time.Hour,
		"latency_5m": 5 * time.Minute, "mailers.30s": 30 * time.Second, "default:10sec": 10 * time.Second, "shard_2_5m": 5 * time.Minute,
		"within_0_seconds": time.Second, "retry_within_5m": 5 * time.Minute,

		"default": none, "s3": none, "k8s": none, "i18n": none, "3d": none, "render_3d": none, "1m_rows": none, "p2m": none, "within_5_months": none,
		"every_5_minutes": none, "retry_30s": none, "delay_5m": none, "last_30_days": none, "within_999999_days": none, "within_reason": none, "as": none,
	} {
		if got, stated := thresholdIn(name); stated != (want != none) || stated && got != want {
			t.Errorf("%q gives %s, %t; want %s", name, got, stated, want)
		}
	}
}
