package exporter

import (
	"fmt"
	"testing"
)

func TestAPoolsLatencyIsThatOfHalfItsReplicas(t *testing.T) {
	for _, c := range []struct {
		p90s []float64
		want float64
	}{
		{[]float64{0.12, 2.5, 0.12, 0.12}, 0.12},
		{[]float64{0.12, 2.5, 0.3, 0.12}, 0.3},
		{[]float64{0, 2.5, 0}, 0},
		{[]float64{2.5}, 2.5},
	} {
		reports := replicaReports{}
		for i, p90 := range c.p90s {
			reports[fmt.Sprint(i)] = &replicaReport{p90: p90, target: 0.25}
		}
		if got := reports.observe(nil).P90; got != c.want {
			t.Errorf("%v: p90 is %v, want %v", c.p90s, got, c.want)
		}
	}
}

func TestAReplicaWithHardlyAnyTrafficSaysNothingOfCapacity(t *testing.T) {
	reports := replicaReports{"a": {requests: 200, capacity: 50}, "b": {requests: 180, capacity: 55}, "idle": {requests: 1, capacity: 996}}
	if got := reports.observe(replicaReports{"a": {}, "b": {}, "idle": {}}).Capacity; got != 55 {
		t.Errorf("capacity is %v, want 55", got)
	}
}
