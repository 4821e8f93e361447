package oban_test

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/internal/base/drain"
)

func pausesAndResumesNodes(t *testing.T, db *sqltest.DB, src exporter.Source) {
	db.Add("mail", "running", time.Hour, 10*time.Minute)
	db.Add("reports", "finished", time.Hour, time.Minute)
	db.Add("gone", "finished", time.Hour, time.Hour)
	db.Exec(`UPDATE oban_jobs SET attempted_by = ARRAY[CASE queue WHEN 'mail' THEN 'worker.1' ELSE 'app@' || queue END, 'uuid']`)
	system := src.(drain.Source).DrainSystem().(drain.Quieter)
	got, err := system.Processes(t.Context())
	for i := range got {
		got[i].Oldest = got[i].Oldest.Truncate(time.Minute)
	}
	want := []drain.Process{
		{ID: "app@reports", Host: "reports", Queues: []string{"reports"}},
		{ID: "worker.1", Host: "worker.1", Queues: []string{"mail"}, Jobs: 1, Oldest: 10 * time.Minute},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}

	node := sqltest.Connect(t, db.URL)
	if _, err := node.Exec(t.Context(), `LISTEN "public.oban_signal"`); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for action, send := range map[string]func(context.Context, []string) error{"pause": system.Quiet, "resume": system.Resume} {
		if err := send(ctx, []string{"worker.1"}); err != nil {
			t.Fatal(err)
		}
		heard, err := node.WaitForNotification(ctx)
		if want := `{"action":"` + action + `","ident":"Oban.worker.1","queue":"*"}`; err != nil || heard.Payload != want {
			t.Errorf("the node heard %+v, %v; want %s", heard, err, want)
		}
	}
}
