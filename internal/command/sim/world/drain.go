package world

import (
	"context"
	"slices"
	"strconv"

	"github.com/spillway/spillway/internal/base/drain"
)

// A signal is what a process reads after its next heartbeat.
type signal uint8

const (
	noSignal signal = iota
	goQuiet
	exit
)

func workerName(index int) string { return "worker." + strconv.Itoa(index+1) }

// Roster implements drain.Platform: the newest workers go first.
func (m *Pool) Roster(_ context.Context, count int) (roster drain.Roster, _ error) {
	for i := count - 1; i >= 0; i-- {
		roster.Fixed = append(roster.Fixed, workerName(i))
	}
	return roster, nil
}

// Processes implements drain.System, from each worker's last heartbeat.
func (m *Pool) Processes(context.Context) (processes []drain.Process, _ error) {
	for _, w := range m.workers {
		if w.up {
			processes = append(processes, drain.Process{
				ID: strconv.Itoa(w.id), Host: workerName(w.index), Jobs: w.shown.Busy, Quiet: w.shown.Quiet, ReportAge: m.now - w.shownAt,
			})
		}
	}
	return processes, nil
}

// Quiet implements drain.Quieter.
func (m *Pool) Quiet(_ context.Context, ids []string) error { return m.send(ids, goQuiet) }

// Resume implements drain.Quieter.
func (m *Pool) Resume(_ context.Context, ids []string) error { return m.send(ids, noSignal) }

// Stop implements drain.Stopper.
func (m *Pool) Stop(_ context.Context, ids []string) error { return m.send(ids, exit) }

func (m *Pool) send(ids []string, s signal) error {
	for _, w := range m.workers {
		if w.signal != exit && slices.Contains(ids, strconv.Itoa(w.id)) {
			w.signal = s
		}
	}
	return nil
}

func (m *Pool) obey(w *worker) {
	switch {
	case w.stopping:
	case w.signal == goQuiet && !w.quiet:
		w.drained, w.drainedAt = true, m.now
		m.quieten(w)
	case w.signal == exit:
		m.stop(w)
		m.wanted[w.index] = m.newWorker(w.index, m.cfg.Boot)
	}
	w.signal = noSignal
}

// drainSeconds is for how long a drain has kept the worker from taking jobs.
func (m *Pool) drainSeconds(w *worker) float64 {
	if !w.drained {
		return 0
	}
	return m.tally.scored(w.drainedAt, m.now).Seconds()
}
