package redisconn

import (
	"fmt"
	"net/url"
	"strings"
)

// clientTuning lists the options of other clients that say nothing about which
// keys are meant or how the connection is secured. go-redis reads its own.
const clientTuning = `` +
	// redis-py
	`socket_timeout socket_connect_timeout socket_keepalive socket_read_size retry_on_timeout retry_on_error
	max_connections health_check_interval timeout encoding encoding_errors decode_responses legacy_responses
	lib_name lib_version ` +
	// ioredis
	`family keepAlive noDelay connectTimeout commandTimeout socketTimeout disconnectTimeout blockingTimeout
	blockingTimeoutGrace connectionName clientInfoTag disableClientInfo maxRetriesPerRequest maxLoadingRetryTime
	enableReadyCheck enableOfflineQueue enableAutoPipelining autoResubscribe autoResendUnfulfilledCommands
	lazyConnect readOnly stringNumbers replyMapping showFriendlyErrorStack ` +
	// Ruby's clients ignore these in a URL, but people write them.
	`connect_timeout network_timeout reconnect_attempts size driver`

// options are those of a URL that have not been dealt with yet.
type options struct{ url.Values }

// take removes an option, and returns its value.
func (o options) take(name string) string {
	defer o.Del(name)
	return o.Get(name)
}

// badOption names an option but not its value, which may be a misplaced password.
func badOption(name, advice string) error {
	return fmt.Errorf("the option %.40s is not usable: %s", name, advice)
}

// translate rewrites the URL of another client as one for go-redis, and returns
// the settings of TLS that such a URL cannot hold.
func translate(u *url.URL) (tlsOptions, error) {
	o := options{u.Query()}
	for name := range strings.FieldsSeq(clientTuning) {
		o.Del(name)
	}
	translateCredentials(u, o)
	security, err := takeTLSOptions(u, o)
	u.RawQuery = o.Encode()
	return security, err
}

func translateCredentials(u *url.URL, o options) {
	user := u.User.Username()
	password, hasPassword := u.User.Password()
	if !o.Has("master_name") { // With Sentinel, these two are for the master.
		if option := o.take("username"); user == "" {
			user = option
		}
		if option := o.take("password"); password == "" && option != "" {
			password, hasPassword = option, true
		}
	}
	// To Ruby's clients, redis://word@host holds a password. The others do not log in.
	isBare := !hasPassword && user == u.User.Username() && user != "default"
	if isBare && !o.Has("auth_empty_password") && !o.Has("sentinel_auth_empty_password") {
		user, password = "", user
	}
	if user != "" || password != "" {
		u.User = url.UserPassword(user, password)
	}
}
