package exporter

import "maps"

// aliveWorkers counts the pool's workers that the job system lists, quiet or not. Where it
// cannot tell which processes share a worker it counts each, and so is never too low.
func (v *poolView) aliveWorkers(crews []*crew) (alive int) {
	if !v.observation.HostsAreWorkers {
		for _, cr := range crews {
			alive += cr.processes + cr.quiet
		}
		return alive
	}
	names := map[string]bool{}
	for _, cr := range crews {
		maps.Copy(names, cr.names)
		for _, name := range cr.quietNames {
			names[name] = true
		}
	}
	return len(names)
}
