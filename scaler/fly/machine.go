package fly

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// A machine is the part of a Fly Machine that bears on scaling.
type machine struct {
	ID, State  string
	HostStatus string `json:"host_status"`
	CreatedAt  string `json:"created_at"`
	UpdatedAt  string `json:"updated_at"`
	// Nonce is set while somebody holds its lease.
	Nonce  string
	Events []event
	Config *machineConfig
	// IncompleteConfig stands in for Config while the host is away.
	IncompleteConfig *machineConfig `json:"incomplete_config"`
}

type machineConfig struct {
	Metadata map[string]string
	// Standbys are the Machines whose place it takes if their host fails.
	Standbys    []string
	Schedule    string
	AutoDestroy bool       `json:"auto_destroy"`
	StopConfig  stopConfig `json:"stop_config"`
	Services    []service
	Init        struct{ Exec, Entrypoint, Cmd []string }
}

type service struct {
	Autostart bool
	// Autostop is a boolean or a word.
	Autostop json.RawMessage
}

// A stopConfig holds kill_signal and kill_timeout. It is also the body of a stop.
type stopConfig struct {
	Signal  string   `json:"signal,omitempty"`
	Timeout duration `json:"timeout,omitempty"`
}

// A duration is sent as text such as "2m0s". Fly gives either that or nanoseconds.
type duration string

func (d *duration) UnmarshalJSON(data []byte) error {
	var nanoseconds time.Duration
	if json.Unmarshal(data, &nanoseconds) != nil {
		return json.Unmarshal(data, (*string)(d))
	} else if nanoseconds > 0 {
		*d = duration(nanoseconds.String())
	}
	return nil
}

type event struct {
	Type string
	// Timestamp is in milliseconds.
	Timestamp int64
	Request   struct {
		ExitEvent    *exit `json:"exit_event"`
		MonitorEvent struct {
			ExitEvent *exit `json:"exit_event"`
		}
	}
}

type exit struct {
	ExitCode      int  `json:"exit_code"`
	OOMKilled     bool `json:"oom_killed"`
	RequestedStop bool `json:"requested_stop"`
	Restarting    bool
}

func (e exit) reason() string {
	switch {
	case e.OOMKilled:
		return "out of memory"
	case e.ExitCode != 0:
		return "crashed"
	}
	return "exited"
}

func (e event) exit() *exit { return cmp.Or(e.Request.MonitorEvent.ExitEvent, e.Request.ExitEvent) }

func (m machine) config() *machineConfig {
	return cmp.Or(m.Config, m.IncompleteConfig, &machineConfig{})
}

func (m machine) processGroup() string {
	metadata := m.config().Metadata
	return cmp.Or(metadata["fly_process_group"], metadata["process_group"])
}

func (m machine) in(states ...string) bool { return slices.Contains(states, m.State) }

func (m machine) gone() bool {
	return m.in("destroying", "destroyed", "launch_failed", "replaced", "migrated")
}

// scalable leaves out a Machine that Fly starts by itself, and one that a stop would destroy.
func (m machine) scalable() bool {
	c := m.config()
	return len(c.Standbys) == 0 && c.Schedule == "" && !c.AutoDestroy
}

// proxied says that Fly's proxy starts or stops it, as requests come and go.
func (m machine) proxied() bool {
	return slices.ContainsFunc(m.config().Services, func(s service) bool {
		return s.Autostart || !slices.Contains([]string{"", "null", "false", `"off"`}, string(s.Autostop))
	})
}

func (m machine) unreachable() bool { return m.HostStatus == "unreachable" }

// hostAnswers is also false while Fly does not know. A deploy then takes no lease.
func (m machine) hostAnswers() bool { return m.HostStatus == "ok" || m.HostStatus == "" }

// latest returns its latest event of one of those types.
func (m machine) latest(types ...string) (last event) {
	for _, e := range m.Events {
		if slices.Contains(types, e.Type) && e.Timestamp > last.Timestamp {
			last = e
		}
	}
	return last
}

func (m machine) lastRun() event { return m.latest("start", "exit", "crash") }

func (m machine) lastRunID() string { return strconv.FormatInt(m.lastRun().Timestamp, 10) }

// down says why a Machine that nobody stopped does not run, or returns "". Such a one
// still counts. Otherwise a crash would pass for a person's change, and raise no alert.
func (m machine) down() string {
	exit := m.lastRun().exit()
	switch {
	case m.crashNote() == m.lastRunID():
		return ""
	case m.in("failed"):
		return "failed"
	case m.crashNote() == counted && m.lastRun().Type == "" && m.in("stopped", "created"):
		return "crashed"
	case !m.in("stopped") || exit == nil || exit.RequestedStop && !exit.Restarting:
		return ""
	}
	return exit.reason()
}

// aboutToRestart says that the Machine is down, but only between two tries of Fly's.
func (m machine) aboutToRestart() bool {
	exit := m.lastRun().exit()
	return m.down() != "" && exit != nil && exit.Restarting
}

// crashLoop says why the Machine has ended twice in the last minutes, or returns "".
// Under the restart policy "always" such a one is started for much of the time.
func (m machine) crashLoop(now time.Time) string {
	const lately = 2 * time.Minute
	crashes := 0
	for _, e := range m.Events {
		if exit := e.exit(); exit != nil && !exit.RequestedStop && now.Sub(time.UnixMilli(e.Timestamp)) < lately {
			if crashes++; crashes == 2 {
				return exit.reason()
			}
		}
	}
	return ""
}

// counts says that the Machine is meant to run.
func (m machine) counts() bool { return m.in("starting", "started", "restarting") || m.down() != "" }

func (m machine) alive() bool { return m.in("started") && !m.unreachable() }

// failure says why a Machine that counts will not be alive soon, or returns "".
func (m machine) failure(now time.Time) string {
	if m.unreachable() {
		return "host unreachable"
	}
	return cmp.Or(m.down(), m.crashLoop(now))
}

// updating says that the Machine is being replaced or restarted, which hides whether it is meant to run.
func (m machine) updating(now time.Time) bool {
	const stuckAfter = 10 * time.Minute               // By Fly's own measure.
	since, _ := time.Parse(time.RFC3339, m.UpdatedAt) // A Machine whose host is away may have none.
	restarting := m.in("stopping", "stopped") && m.latest("start", "stop", "restart").Type == "restart" && m.down() == ""
	return (restarting || m.in("creating", "created", "updating", "replacing")) && now.Sub(since) < stuckAfter
}

// spare says that the Machine is at rest, and can be started.
func (m machine) spare() bool {
	return m.in("stopped", "suspended", "failed", "created") && !m.counts() && !m.unreachable()
}
