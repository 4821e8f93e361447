package rabbitread

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

// clientTuning lists the options of AMQP clients that say nothing about which
// queues are meant or how the connection is secured.
const clientTuning = `heartbeat heartbeat_interval connection_timeout connect_timeout socket_timeout stack_timeout
	blocked_connection_timeout connection_attempts retry_delay channel_max frame_max channelMax frameMax
	locale name connection_name client_properties tcp_options auth_mechanism login_method fail_if_no_peer_cert`

// An address is where one node's management API is, and how to log in there.
type address struct {
	base  *url.URL // Without credentials.
	user  *url.Userinfo
	vhost string
	tls   tlsOptions
}

// SplitURLs splits a list of brokers, which Celery separates by semicolons. One
// that no scheme follows is part of a password.
func SplitURLs(list string) (urls []string) {
	for part := range strings.SplitSeq(strings.TrimRight(strings.TrimSpace(list), ";"), ";") {
		if len(urls) > 0 && !strings.Contains(part, "://") {
			urls[len(urls)-1] += ";" + part
		} else {
			urls = append(urls, strings.TrimSpace(part))
		}
	}
	return urls
}

// IsAMQP reports whether a URL's scheme is one that clients use for RabbitMQ.
func IsAMQP(scheme string) bool {
	return slices.Contains([]string{"amqp", "amqps", "pyamqp", "librabbitmq"}, scheme)
}

func parseAddress(rawURL, managementURL string) (a address, err error) {
	if rawURL == "" {
		return a, errors.New("url is empty: want one like amqp://user:password@host:5672/vhost")
	}
	u, err := secret.ParseURL(rawURL)
	if err != nil {
		return a, fmt.Errorf("url: %w", err)
	}
	if a, err = fromBroker(u, managementURL == ""); err != nil {
		return a, fmt.Errorf("url %s: %w", secret.URL(rawURL), err)
	}
	if managementURL == "" {
		return a, nil
	}
	m, err := secret.ParseURL(managementURL)
	if err != nil {
		return a, fmt.Errorf("management_url: %w", err)
	}
	if !isHTTP(m.Scheme) || m.Host == "" || m.RawQuery != "" {
		return a, fmt.Errorf("management_url %s: want one like https://host:15671, with no options", secret.URL(managementURL))
	}
	a.user = cmp.Or(m.User, a.user)
	a.base = &url.URL{Scheme: m.Scheme, Host: m.Host, Path: strings.TrimSuffix(strings.TrimRight(m.Path, "/"), "/api")}
	return a, nil
}

func isHTTP(scheme string) bool { return scheme == "http" || scheme == "https" }

func fromBroker(u *url.URL, findAPI bool) (a address, err error) {
	if u.Opaque != "" || !IsAMQP(u.Scheme) && !isHTTP(u.Scheme) {
		return a, errors.New("want amqp://, amqps:// or pyamqp://, or the management API's http:// or https://")
	}
	// What a URL leaves out is filled in as Celery and most clients do.
	password, _ := u.User.Password()
	a.user = url.UserPassword(cmp.Or(u.User.Username(), "guest"), cmp.Or(password, "guest"))
	a.vhost = cmp.Or(strings.TrimPrefix(u.Path, "/"), "/")
	secure, err := a.readOptions(u.Query())
	if err == nil && findAPI {
		a.base, err = managementOf(u, secure || u.Scheme == "amqps" || u.Port() == "5671")
	}
	return a, err
}

// managementOf returns the usual place of a broker's management API.
func managementOf(u *url.URL, secure bool) (*url.URL, error) {
	host := cmp.Or(strings.ToLower(u.Hostname()), "localhost")
	amazonMQ := strings.Contains(host, ".mq.") && (strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".on.aws"))
	switch port := u.Port(); {
	case isHTTP(u.Scheme):
		return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
	case amazonMQ || strings.HasSuffix(host, ".cloudamqp.com"):
		return &url.URL{Scheme: "https", Host: host}, nil
	case port != "" && port != "5671" && port != "5672":
		// The usual port could be another broker's, whose queues would pass for these.
		return nil, errors.New("the port is not the usual one, so set management_url to the broker's management API, such as http://host:15672")
	case secure:
		return &url.URL{Scheme: "https", Host: net.JoinHostPort(host, "15671")}, nil
	}
	return &url.URL{Scheme: "http", Host: net.JoinHostPort(host, "15672")}, nil
}

// readOptions takes the names of RabbitMQ's own URI specification, and Celery's. It
// reports whether they ask for TLS. An error leaves out the value, which may be a secret.
func (a *address) readOptions(options url.Values) (secure bool, err error) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch value := options.Get(name); name {
		case "cacertfile", "ssl_ca_certs":
			a.tls.caFile = value
		case "certfile", "ssl_certfile":
			a.tls.certFile = value
		case "keyfile", "ssl_keyfile":
			a.tls.keyFile = value
		case "server_name_indication":
			a.tls.serverName = value
		case "verify", "ssl_cert_reqs":
			a.tls.skipVerify = slices.Contains([]string{"verify_none", "cert_none", "none"}, strings.ToLower(value))
		case "ssl":
			if secure, err = setting.Bool(name, value); err != nil {
				return false, errors.New("the option ssl is not usable: want true or false")
			}
		default:
			if !slices.Contains(strings.Fields(clientTuning), name) {
				return false, fmt.Errorf("unknown option %.40s; docs/sources/rabbitmq.md lists those that Spillway takes", name)
			}
		}
	}
	return secure || a.tls != tlsOptions{}, nil
}
