package redistest

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// startTLS starts a Redis that also listens at addr, with a self-signed certificate.
func startTLS(t *testing.T) (r *testenv.Redis, addr string) {
	file := sourcetest.SelfSigned(t)
	addr = testenv.FreeAddr(t)
	return testenv.StartRedis(t, "--tls-port", port(addr), "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no"), addr
}

const sentinelPassword = "watch-" + sourcetest.Password

// A sentinel is a real Sentinel that monitors the master "main" and its replica.
type sentinel struct {
	addr            string
	master, replica *testenv.Redis
}

func startSentinel(t *testing.T) sentinel {
	user := strings.Fields("--user spillway on >" + sourcetest.Password + " " + readOnlyACL)
	s := sentinel{master: testenv.StartRedis(t, append(user, "--repl-diskless-sync-delay", "0")...)}
	s.replica = testenv.StartRedis(t, append(user, "--replicaof", "127.0.0.1", port(s.master.Addr))...)
	testenv.Eventually(t, time.Minute, "the replica to connect", func() bool {
		return strings.Contains(s.replica.Client.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
	s.addr = testenv.FreeAddr(t)
	conf := write(t, "sentinel.conf", fmt.Sprintf("bind 127.0.0.1\nport %s\nrequirepass %s\nsentinel monitor main 127.0.0.1 %s 1\n",
		port(s.addr), sentinelPassword, port(s.master.Addr)))
	testenv.Start(t, exec.Command(testenv.Need(t, "redis-server"), conf, "--sentinel")).WaitListening(t, s.addr)
	return s
}

// failOver promotes the replica. The old master stays up with its old data, so
// a client that did not follow would not even see an error.
func (s sentinel) failOver(t *testing.T) {
	testenv.Eventually(t, time.Minute, "the replica to catch up", func() bool {
		return s.replica.Client.DBSize(t.Context()).Val() == s.master.Client.DBSize(t.Context()).Val()
	})
	client := redis.NewSentinelClient(&redis.Options{Addr: s.addr, Password: sentinelPassword})
	defer func() { _ = client.Close() }()
	testenv.Eventually(t, time.Minute, "Sentinel to begin a failover", func() bool {
		return client.Failover(t.Context(), "main").Err() == nil
	})
	testenv.Eventually(t, time.Minute, "the replica to be promoted", func() bool {
		return strings.Contains(s.replica.Client.Info(t.Context(), "replication").Val(), "role:master")
	})
}

// A relay forwards connections and counts their round trips, encrypted or not:
// a trip begins when the client speaks after the server has.
type relay struct {
	addr  string
	trips atomic.Int64
}

func startRelay(t *testing.T, upstream string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	r := &relay{addr: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.forward(client, upstream)
		}
	}()
	return r
}

func (r *relay) forward(client net.Conn, upstream string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	var asking atomic.Bool
	go func() {
		_, _ = io.Copy(client, tap{server, func() {
			if asking.Load() {
				time.Sleep(20 * time.Millisecond) // Redis answers before a long request has ended.
			}
			asking.Store(false)
		}})
	}()
	_, _ = io.Copy(server, tap{client, func() {
		if !asking.Swap(true) {
			r.trips.Add(1)
		}
	}})
}

// A tap calls heard each time bytes have been read.
type tap struct {
	from  io.Reader
	heard func()
}

func (t tap) Read(p []byte) (int, error) {
	n, err := t.from.Read(p)
	if n > 0 {
		t.heard()
	}
	return n, err
}

func port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
