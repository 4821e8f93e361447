package app

import (
	"strconv"

	"github.com/spillway/spillway/internal/base/glob"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/service/config"
	"github.com/spillway/spillway/scaler"
)

// workerClaims returns the way to tell a target's workers by name, or nil if there is
// none. The provider is nil in a process that has no scaler.
func workerClaims(t config.Target, provider scaler.Provider) (claims func(name string, pid int) sizing.Claim, namePerWorker bool) {
	claim := func(own, foreign bool) sizing.Claim {
		switch {
		case own:
			return sizing.Own
		case foreign:
			return sizing.Foreign
		}
		return sizing.Unknown
	}
	runner, runsWorkers := provider.(kind.WorkerRunner)
	switch pool := t.Provider.Pool; {
	case len(t.WorkerNames) > 0:
		var names glob.Selector
		names.Add(t.WorkerNames, nil)
		return func(name string, pid int) sizing.Claim {
			return claim(len(names.Watchers(name))+len(names.Watchers(name+":"+strconv.Itoa(pid))) > 0, true)
		}, false
	case runsWorkers:
		// A worker that it does not know may still be its own, behind a wrapper such as docker run.
		return func(name string, pid int) sizing.Claim { return claim(runner.RunsWorker(name, pid), false) }, false
	case pool.OwnNames != nil:
		return func(name string, _ int) sizing.Claim {
			return claim(pool.OwnNames.MatchString(name), pool.PlatformNames.MatchString(name))
		}, true
	}
	return nil, false
}
