package exporter

// aliveWorkers counts the pool's workers that the job system lists. Where it cannot
// tell which processes share a worker it counts each, and so is never too low.
func (v *poolView) aliveWorkers() int {
	if o := &v.observation; o.HostsAreWorkers {
		return o.Hosts + o.QuietProcesses
	}
	return v.processes + v.observation.QuietProcesses
}
