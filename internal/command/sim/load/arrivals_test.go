package load

import (
	"slices"
	"testing"
	"time"
)

func jobsOf(l Load) (jobs []Job) {
	for a := l.Arrivals(1); a.At != Never; a.Next() {
		jobs = append(jobs, a.Job)
	}
	return jobs
}

func TestAQueueAloneHasTheJobsThatItHasInTheWhole(t *testing.T) {
	l := Join("app", time.Time{}, map[string][]Span{
		"mail":    {{End: time.Minute, Jobs: 30, Takes: 3 * time.Second}},
		"default": {{End: time.Minute, Jobs: 30}, {End: time.Hour}},
	})
	all := jobsOf(l)
	if len(all) != 60 || !slices.IsSortedFunc(all, func(a, b Job) int { return int(a.At - b.At) }) {
		t.Fatalf("the whole is %v", all)
	}
	mail := l.Only("mail", "absent")
	want := slices.DeleteFunc(all, func(j Job) bool { return j.Queue != "mail" })
	if got := jobsOf(mail); !slices.Equal(got, want) || got[0].Takes != 3*time.Second || got[0].Exact || got[0].At == jobsOf(l.Only("default"))[0].At {
		t.Errorf("got %v, want %v", got, want)
	}
	if mail.Length() != time.Hour || mail.Jobs() != 30 || !slices.Equal(l.Queues(), []string{"default", "mail"}) {
		t.Errorf("mail has %d jobs in %s, of the queues %v", mail.Jobs(), mail.Length(), l.Queues())
	}
	if mean := l.MeanDuration(time.Second); mean != 2*time.Second {
		t.Errorf("the mean duration is %s", mean)
	}
	if none := l.Only("absent"); len(jobsOf(none)) != 0 || none.Length() != time.Hour {
		t.Errorf("an absent queue has %v", jobsOf(none))
	}
}
