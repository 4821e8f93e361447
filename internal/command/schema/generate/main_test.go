package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/command/schema"
	"github.com/spillway/spillway/internal/service/kinds"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

func TestEverySettingIsDescribed(t *testing.T) {
	text, _, err := generate(testenv.Root())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"queue_thresholds replaces latency_threshold for`, `"from and to are times`, `"url is that of Sidekiq's Redis`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no description begins with %s", want)
		}
	}
	if _, err := describe(testenv.Root(), reflect.TypeFor[scaler.LimitError](), "Workers"); err == nil {
		t.Error("a field without a comment has a description")
	}
}

func TestTheBinaryHasTheDescriptions(t *testing.T) {
	if text, err := schema.JSON(kinds.Builtin()); err != nil || !strings.Contains(string(text), `"max_workers is the highest count.`) {
		t.Errorf("the schema lacks a description: %v", err)
	}
}
