// Package check tests a configuration and all that it connects to, and changes
// nothing.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
	"github.com/spillway/spillway/internal/service/store"
	"github.com/spillway/spillway/scaler"
)

// Rehearsal judges a rehearsal. file is the configuration file, if there is one, and
// bootTime is how long a worker takes to boot, or 0 if the user has not said.
func Rehearsal(r app.Rehearsal, file string, bootTime time.Duration) Findings {
	c := &checker{Rehearsal: r, report: r.Report(), file: file, bootTime: bootTime}
	c.pools = c.findPools()
	withCommands := c.withCommands()
	c.configuration()
	c.sources()
	c.state()
	c.providers()
	c.receivers()
	c.queues()
	c.misplacedQueues(withCommands)
	c.sharedQueues()
	c.unwatchedQueues(withCommands)
	c.counts()
	c.bootTimes()
	c.drains()
	c.plans()
	return c.Findings
}

// BadConfiguration is the one finding about a configuration that does not load.
func BadConfiguration(err error) Findings {
	var f Findings
	fix := "correct that setting; docs/configuration.md lists them all"
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
		fix = "correct that path, or the file's permissions"
	}
	f.fail("configuration", err.Error(), fix)
	return f
}

type checker struct {
	Findings
	app.Rehearsal
	report   status.Report
	file     string
	bootTime time.Duration
	// pools are those of the targets whose queues could be read.
	pools []*pool
}

// where names a setting's place: its key in the file, or else its variables.
func (c *checker) where(key, variables string) string {
	if c.file == "" {
		return variables
	}
	return key + " in " + c.file
}

func (c *checker) configuration() {
	c.ok("configuration", fmt.Sprintf("%s and %s, from %s",
		status.Count(len(c.Config.Sources), "source"), status.Count(len(c.Config.Targets), "target"), cmp.Or(c.file, "the environment")))
	for _, notice := range c.Notices {
		c.warn("configuration", notice, "") // Each names its own fix.
	}
	for _, a := range c.report.Abandoned {
		c.warn("configuration", a.Summary, "")
	}
}

func (c *checker) sources() {
	for _, s := range c.report.Sources {
		if s.Health == status.OK {
			c.ok("source "+s.Name, s.Kind+": "+s.Summary)
		} else {
			c.fail("source "+s.Name, s.Summary, fixFor(c.Reading.SourceErr(s.Name), c.where("sources."+s.Name, "REDIS_URL")))
		}
	}
}

// fixFor says what to do about a connection's error. where names its settings.
func fixFor(err error, where string) string {
	_, noSuchHost := errors.AsType[*net.DNSError](err)
	timeout, isNet := errors.AsType[net.Error](err)
	switch {
	case noSuchHost:
		return "correct the host name, in " + where
	case errors.Is(err, syscall.ECONNREFUSED):
		return "nothing listens there: start the server, or correct the host and port, in " + where
	case errors.Is(err, context.DeadlineExceeded), isNet && timeout.Timeout():
		return "see that the server is up and that no firewall is in the way, or correct the address, in " + where
	}
	return "do what the error says, or correct " + where
}

func (c *checker) state() {
	where, url := c.where("state.url", "SPILLWAY_STATE_URL, or else REDIS_URL"), secret.URL(c.StateURL)
	if c.StateErr != nil {
		c.fail("state", fmt.Sprintf("%s cannot be read: %v", url, c.StateErr), fixFor(c.StateErr, where))
		return
	}
	if path, local := store.FilePath(c.StateURL); local {
		if err := canCreate(filepath.Dir(path)); err != nil {
			c.fail("state", fmt.Sprintf("%s cannot be written: %v", url, err), "let this user write to that directory, or correct "+where)
			return
		}
	}
	c.ok("state", url+" can be read")
	for _, t := range c.report.Targets {
		if t.StateError != "" {
			c.fail("state", fmt.Sprintf("the target %s: %s", t.Name, t.StateError),
				"if a newer Spillway wrote the record, run that version; if it is damaged, delete it and set the count by hand")
		}
	}
}

// canCreate asks, without trying, whether files can be made in dir. The store
// makes the directories that are missing.
func canCreate(dir string) error {
	const writeAndSearch = 0o3
	err := syscall.Access(dir, writeAndSearch)
	if parent := filepath.Dir(dir); errors.Is(err, os.ErrNotExist) && parent != dir {
		return canCreate(parent)
	} else if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}

func (c *checker) providers() {
	for _, t := range c.Targets {
		subject := "provider of " + t.Name
		switch p, exists := c.Providers[t.Name]; {
		case !exists:
		case errors.Is(p.Err, scaler.ErrMaintenance):
			c.warn(subject, p.Err.Error(), "Spillway leaves the pool alone until that ends")
		case p.Err != nil:
			c.fail(subject, p.Err.Error(), fixFor(p.Err, c.where("targets."+t.Name+".provider", "HEROKU_API_KEY, HEROKU_APP_NAME or the AUTOSCALER_ variables")))
		case t.ProviderError != "":
			// Reading proves less than writing, which only a running scaler has tried.
			c.warn(subject, fmt.Sprintf("%s can be read, but a recent call failed: %s", t.Pool, t.ProviderError), "")
		default:
			c.ok(subject, fmt.Sprintf("%s is set to %s", t.Pool, status.Count(p.Workers, "worker")))
		}
	}
}

func (c *checker) receivers() {
	for _, r := range c.Receivers {
		c.ok("receiver "+r.Name, r.Kind+": its settings are valid; to send it a message, run spillway test-notifications")
	}
}

// plans says what would become of each target now.
func (c *checker) plans() {
	for _, t := range c.report.Targets {
		decisions := c.Decisions[t.Name]
		text := "would change nothing. " + t.Summary
		if i := slices.IndexFunc(decisions, func(d scaler.Result) bool { return d.Outcome == "applied" }); i >= 0 {
			text = "would scale " + decisions[i].Reason
			if !c.Acts {
				text += ", if this process acted"
			}
		} else if len(decisions) == 1 && decisions[0].Outcome == "demand" {
			text = "would first weigh its demand against the others in a budget that is short. " + t.Summary
		} else if t.Source != "" && (t.Policy != "step" || t.Limiter != "") && t.Hold == nil {
			text = strings.Replace(text, ".", " on this one reading, though its policy also looks at history.", 1)
		}
		c.add(plan, "target "+t.Name, text, "")
	}
}
