package config_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/scaler"
)

const twoTargets = "targets: {worker: {}, mailer: {}}\n"

func TestBudgetsAsPeopleWriteThem(t *testing.T) {
	want := []scaler.Budget{{Name: "postgres", Limit: 50, PerWorker: 5, ReleaseDelay: 30 * time.Second}}
	for _, text := range []string{
		"budgets: {postgres: {limit: 50, per_worker: {worker: 10, mailer: 5}}}",
		`Budgets: {postgres: {Limit: "${LIMIT}", Per-Worker: {worker: 10, mailer: "5.0"}, release_delay: 0.5 min}}`,
	} {
		if cfg := mustLoad(t, text+"\n"+twoTargets, env("LIMIT=50")); !slices.Equal(cfg.Targets[1].Budgets, want) || len(cfg.Warnings) > 0 {
			t.Errorf("%s gives %+v and %q", text, cfg.Targets[1].Budgets, cfg.Warnings)
		}
	}
}

func TestWrongBudgets(t *testing.T) {
	for text, want := range map[string]string{
		`{per_worker: {worker: 1}}`:           "line 2: budgets.db: a budget needs both keys",
		`{limit: 5}`:                          "a budget needs both keys",
		`50`:                                  "want keys and values",
		`{limit: 0, per_worker: {worker: 1}}`: `limit: "0" is not allowed`,
		`{limit: "1,500", per_worker: {worker: 1}}`: "a number such as",
		`{limit: 5, per_worker: 1}`:                 "budgets.db.per_worker: want keys and values",
		`{limit: 5, per_worker: {worker: }}`:        `per_worker.worker: "0" is not allowed`,
		`{limit: 5, per_worker: {worker: 6}}`:       "at most the limit of 5",
		`{limit: 5, per_worker: {wroker: 1}}`:       `line 2: budgets.db: per_worker: no target is named "wroker": did you mean worker?`,
		`{limit: 5, per_worker: {MAILER: 1}}`:       "did you mean mailer?",
	} {
		if _, err := load(t, twoTargets+"budgets: {db: "+text+"}", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestSimulatedWorkersInARealBudget(t *testing.T) {
	cfg := mustLoad(t, "targets: {new: {}, old: {provider: {kind: heroku, app: a}}}\nbudgets: {db: {limit: 9, per_worker: {new: 1, old: 1}}}", nil)
	if len(cfg.Warnings) != 1 || !strings.Contains(cfg.Warnings[0], "new only logs its decisions") {
		t.Errorf("the warnings are %q", cfg.Warnings)
	}
}
