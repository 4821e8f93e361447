package redistest

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// replica demotes a Redis under its readers, whose users may run different commands.
func (k Kind) replica(t *testing.T) {
	old, primary := testenv.StartRedis(t), testenv.StartRedis(t, "--repl-diskless-sync-delay", "0")
	k.Jobs(t, old).Ready("mail", time.Minute)
	k.Jobs(t, primary).Ready("mail", time.Minute)
	withInfo := k.as(t, old, "info", releasedACL+" +info")
	withRole := k.as(t, old, "role", releasedACL+" +role")
	withNeither := k.as(t, old, "neither", releasedACL)
	awaitJobs(t, withInfo, 1)
	awaitJobs(t, withNeither, 1)
	awaitLink := func(state string) {
		testenv.Eventually(t, time.Minute, "the link to be "+state, func() bool {
			return strings.Contains(old.Client.Info(t.Context(), "replication").Val(), "master_link_status:"+state)
		})
	}

	Do(t, old, "REPLICAOF", "127.0.0.1", port(primary.Addr))
	awaitLink("up")
	sourcetest.Read(t, withInfo)
	sourcetest.Read(t, withRole)
	sourcetest.Fails(t, withNeither, "allow its user the command INFO")

	primary.Kill()
	awaitLink("down")
	sourcetest.Fails(t, withInfo, "link to its primary is down")
	sourcetest.Fails(t, withRole, "link to its primary is down")
	sourcetest.Fails(t, withNeither, "replica")

	Do(t, old, "REPLICAOF", "NO", "ONE")
	awaitJobs(t, withInfo, 1)
	awaitJobs(t, withNeither, 1)
}

// withoutCommands reads a server that lacks all that a source can do without.
func (k Kind) withoutCommands(t *testing.T) {
	r := testenv.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	k.Jobs(t, r).Ready("mail", time.Minute)
	args := []string{"--appendonly", "yes", "--dir", r.Client.ConfigGet(t.Context(), "dir").Val()["dir"]}
	for _, command := range []string{"HELLO", "INFO", "ROLE", "EVAL_RO", "EVALSHA_RO"} {
		args = append(args, "--rename-command", command, "")
	}
	r.Kill()
	r = testenv.StartRedis(t, args...)
	awaitJobs(t, k.Open(t, r.URL, false), 1)
}
