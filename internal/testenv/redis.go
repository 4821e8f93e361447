package testenv

import (
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Redis is a real redis-server.
type Redis struct {
	*Process
	Addr   string
	URL    string
	Client *redis.Client
	args   []string
}

// StartRedis starts an empty server. Further arguments go to redis-server; with
// "--appendonly", "yes", "--appendfsync", "always" its data survives a Kill.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	addr := FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	r := &Redis{
		Addr:   addr,
		URL:    "redis://" + addr + "/0",
		Client: redis.NewClient(&redis.Options{Addr: addr}),
		args:   append([]string{"--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir(), "--save", ""}, args...),
	}
	t.Cleanup(func() { _ = r.Client.Close() })
	r.Restart(t)
	return r
}

// Restart starts a stopped server again, on the same port and directory.
func (r *Redis) Restart(t testing.TB) {
	t.Helper()
	r.Process = Start(t, exec.Command(Need(t, "redis-server"), r.args...))
	t.Cleanup(r.Kill) // After SIGTERM it takes a tenth of a second, which is longer than most tests.
	r.WaitListening(t, r.Addr)
	Eventually(t, time.Minute, "Redis to load its data", func() bool {
		return !redis.HasErrorPrefix(r.Client.Ping(t.Context()).Err(), "LOADING")
	})
}
