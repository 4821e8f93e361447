package app

import (
	"testing"

	"github.com/spillway/spillway/exporter/laravel"
	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/testenv"
)

// Either of two Horizon hosts may have the one running job, so neither is idle.
func TestADrainDoesNotBelieveApportionedJobs(t *testing.T) {
	r := testenv.StartRedis(t)
	r.Client.Do(t.Context(), "ZADD", "queues:mail:reserved", "+inf", "{}")
	for _, host := range []string{"jobs-1", "jobs-2"} {
		r.Client.Do(t.Context(), "ZADD", "horizon:supervisors", 1, host)
		r.Client.HSet(t.Context(), "horizon:supervisor:"+host, "master", host, "options", `{"queue":"mail","maxProcesses":5}`)
	}
	source, err := laravel.New(laravel.Config{URL: r.URL, Prefix: new("")})
	if err != nil {
		t.Fatal(err)
	}
	if snapshot, err := source.Read(t.Context()); err != nil || len(snapshot.Workers) != 2 {
		t.Fatalf("got %+v, %v; want two workers", snapshot, err)
	}
	system := &snapshotSystem{source: source, watched: &glob.Selector{}}
	system.watched.Add([]string{"mail"}, nil)
	if got, err := system.Processes(t.Context()); err != nil || len(got) != 1 || got[0].Host != "" || got[0].Jobs != 1 {
		t.Errorf("got %+v, %v; want the whole pool with one job", got, err)
	}
}
