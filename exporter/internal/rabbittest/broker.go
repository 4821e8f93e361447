// Package rabbittest runs a real RabbitMQ for the tests of the sources that read one.
package rabbittest

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// A Broker is one node, all of whose ports are on loopback.
type Broker struct {
	// These are host:port. API and SecureAPI are the management plugin's.
	AMQP, API, SecureAPI string
	// Certificate is the path of SecureAPI's self-signed certificate, with its key.
	Certificate string

	vhosts atomic.Int64
}

// Start runs a broker until the test ends. That takes seconds, so cases share one, each with a VHost.
// The variable RABBITMQ_SERVER names another release's program.
func Start(t testing.TB) *Broker {
	t.Helper()
	// The program of this name on Debian's PATH would switch to the system's user and folders.
	server := testenv.Need(t, cmp.Or(os.Getenv("RABBITMQ_SERVER"), "/usr/lib/rabbitmq/bin/rabbitmq-server"))
	dir, epmd, distribution := t.TempDir(), testenv.FreeAddr(t), port(testenv.FreeAddr(t))
	b := &Broker{AMQP: testenv.FreeAddr(t), API: testenv.FreeAddr(t), SecureAPI: testenv.FreeAddr(t), Certificate: sourcetest.SelfSigned(t)}

	// Erlang would start a name server of its own, which would outlive the test.
	testenv.Start(t, exec.Command(testenv.Need(t, "epmd"), "-address", "127.0.0.1", "-port", port(epmd))).WaitListening(t, epmd)

	// A node that has its name from the start does not try its port on other interfaces.
	const node = "test@localhost"
	cmd := exec.Command(server, "-sname", node, "-kernel", "inet_dist_listen_min", distribution, "-kernel", "inet_dist_listen_max", distribution,
		"-rabbit", "quorum_tick_interval", "200")
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LANG=C.UTF-8",
		"ERL_EPMD_PORT=" + port(epmd), "ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RUNNING_UNDER_SYSTEMD=true", // So the script hands its process over to the broker, and a signal reaches that.
		"RABBITMQ_NODENAME=" + node, "RABBITMQ_DIST_PORT=" + distribution, "RABBITMQ_CONF_ENV_FILE=" + os.DevNull,
		"RABBITMQ_MNESIA_BASE=" + dir, "RABBITMQ_LOG_BASE=" + dir, "RABBITMQ_LOGS=-",
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + testenv.WriteFile(t, dir, "plugins", "[rabbitmq_management].\n"),
		"RABBITMQ_CONFIG_FILE=" + testenv.WriteFile(t, dir, "rabbitmq.conf", b.config()),
	}
	process := testenv.Start(t, cmd)
	t.Cleanup(process.Kill)
	testenv.Eventually(t, 3*time.Minute, "RabbitMQ to start", func() bool {
		select {
		case <-process.Done():
			t.Fatal("RabbitMQ ended at its start")
		default:
		}
		return strings.Contains(process.Output(), "Server startup complete")
	})
	process.WaitListening(t, b.AMQP)
	// The cases share this user. The broker refuses one of two calls that add it at once.
	b.call(t, http.MethodPut, "users/spillway", fmt.Sprintf(`{"password":%q,"tags":"monitoring"}`, sourcetest.Password))
	return b
}

// config has the statistics refreshed each second, in place of every five.
func (b *Broker) config() string {
	return fmt.Sprintf(`listeners.tcp.1 = %s
management.tcp.ip = 127.0.0.1
management.tcp.port = %s
management.ssl.ip = 127.0.0.1
management.ssl.port = %s
management.ssl.certfile = %[4]s
management.ssl.keyfile = %[4]s
management.ssl.cacertfile = %[4]s
collect_statistics_interval = 200
management.sample_retention_policies.global.minute = 1
management.sample_retention_policies.basic.minute = 1
management.sample_retention_policies.detailed.10 = 1
`, b.AMQP, port(b.API), port(b.SecureAPI), b.Certificate)
}

func port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
