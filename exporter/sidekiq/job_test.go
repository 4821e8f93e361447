package sidekiq

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

// FuzzJob uses its input as a whole payload, and as the arguments of a sound one.
func FuzzJob(f *testing.F) {
	for _, seed := range []string{
		``, `{`, `{"enqueued_at":1799999999.5}`, `{"enqueued_at":"2027-01-15T08:00:00Z"}`, `{"created_at":1e308}`,
		`[{"queue":"other","enqueued_at":1}]`, `"\\\",\"enqueued_at\":1"`, `["]}\\"]`,
	} {
		f.Add(seed)
	}
	now := time.Unix(1_800_000_000, 0)
	f.Fuzz(func(t *testing.T, input string) {
		queueOf(input)
		if age, _ := redisread.Age(now, readySince(input)); age < 0 || age > 30*365*24*time.Hour {
			t.Errorf("the age is %s", age)
		}
		if !json.Valid([]byte(input)) {
			quoted, _ := json.Marshal(input)
			input = string(quoted)
		}
		job := `{"args":` + input + `,"queue":"mail","enqueued_at":1799999955000}`
		if age := now.Sub(readySince(job)); age != 45*time.Second || queueOf(job) != "mail" {
			t.Errorf("the arguments changed the job to %q, %s old", queueOf(job), age)
		}
	})
}
