package pgconn

import (
	"cmp"
	"crypto/tls"
	"maps"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// clientTuning lists, for each client, the options that say nothing about which
// database is meant or how it is secured. They are in lower case.
const clientTuning = `` +
	// libpq
	`keepalives keepalives_idle keepalives_interval keepalives_count tcp_user_timeout fallback_application_name
	load_balance_hosts replication sslcompression sslkeylogfile ssl_renegotiation_limit gsslib gssdelegation ` +
	// Rails
	`adapter pool min_connections max_connections max_age keepalive encoding prepared_statements statement_limit
	advisory_locks checkout_timeout idle_timeout reaping_frequency reconnect connection_retries retry_deadline
	verify_timeout min_messages insert_returning query_cache migrations_paths database_tasks schema_dump replica ` +
	// Ecto
	`timeout pool_size pool_count queue_target queue_interval idle_interval handshake_timeout ping_timeout prepare ` +
	// Prisma, and the URLs that Supabase gives it
	`schema pgbouncer connection_limit pool_timeout socket_timeout statement_cache_size max_connection_lifetime
	max_idle_connection_lifetime supa ` +
	// node-postgres
	`uselibpqcompat binary query_timeout max min maxuses idletimeoutmillis connectiontimeoutmillis
	maxlifetimeseconds allowexitonidle keepaliveinitialdelaymillis ` +
	// JDBC
	`applicationname connecttimeout logintimeout sockettimeout querytimeout cancelsignaltimeout sslresponsetimeout
	gssresponsetimeout tcpkeepalive tcpnodelay sendbuffersize receivebuffersize maxsendbuffersize maxresultbuffer
	preparethreshold preparedstatementcachequeries preparedstatementcachesizemib preferquerymode autosave
	cleanupsavepoints binarytransfer binarytransferenable binarytransferdisable defaultrowfetchsize adaptivefetch
	adaptivefetchminimum adaptivefetchmaximum rewritebatchedinserts stringtype unknownlength readonly readonlymode
	assumeminserverversion protocolversion loadbalancehosts hostrecheckseconds loggerlevel loggerfile
	logservererrordetail logunclosedconnections databasemetadatacachefields databasemetadatacachefieldsmib
	disablecolumnsanitiser escapesyntaxcallmode allowencodingchanges`

// securityOption matches options that must not be left to the server to refuse,
// since it does so only after the password has been sent.
var securityOption = regexp.MustCompile(`(?i)^(ssl|tls|gss|krb|jaas|sspi|oauth_|scram_(client|server)_key|require|socketfactory|authentication)[\w-]*$`)

// An option is one that pgx does not know, and would send to the server.
type option struct {
	// name is that of the option or the variable, whichever gave the value.
	name, value string
}

func takeOption(cfg *pgconn.Config, name, variable string) option {
	value, given := cfg.RuntimeParams[name]
	delete(cfg.RuntimeParams, name)
	if !given && os.Getenv(variable) != "" {
		return option{variable, os.Getenv(variable)}
	}
	return option{name, value}
}

// applyOptions honours, ignores or refuses each option that pgx does not know.
// What it leaves are taken for settings of the server, which names any that is not.
func applyOptions(cfg *pgconn.Config) error {
	// These are all the ways to connect: for each host, with TLS, without, or both.
	ways := append([]*pgconn.FallbackConfig{{Host: cfg.Host, Port: cfg.Port, TLSConfig: cfg.TLSConfig}}, cfg.Fallbacks...)
	if err := cmp.Or(applyHostAddresses(cfg, ways), applyTLSVersions(cfg, ways), applyRevocationLists(cfg, ways)); err != nil {
		return err
	}
	if o := takeOption(cfg, "gssencmode", "PGGSSENCMODE"); !slices.Contains([]string{"", "disable", "allow", "prefer"}, o.value) {
		return badOption(o.name, "Spillway has no GSSAPI encryption: want disable or prefer, and sslmode=verify-full in its place")
	}
	if o := takeOption(cfg, "requirepeer", "PGREQUIREPEER"); o.value != "" && slices.ContainsFunc(ways, isSocket) {
		return badOption(o.name, "Spillway cannot check who owns a socket")
	}

	ignored := strings.Fields(clientTuning)
	for _, name := range slices.Sorted(maps.Keys(cfg.RuntimeParams)) {
		switch {
		case slices.Contains(ignored, strings.ToLower(name)):
			delete(cfg.RuntimeParams, name)
		case securityOption.MatchString(name):
			return badOption(name, "it bears on security, and Spillway does not support it: want libpq's sslmode, sslrootcert, sslcert and sslkey")
		}
	}
	return nil
}

func isSocket(way *pgconn.FallbackConfig) bool {
	network, _ := pgconn.NetworkAddress(way.Host, way.Port)
	return network == "unix"
}

func usesTLS(way *pgconn.FallbackConfig) bool { return way.TLSConfig != nil }

// applyHostAddresses connects to hostaddr. A certificate must still name the host.
func applyHostAddresses(cfg *pgconn.Config, ways []*pgconn.FallbackConfig) error {
	o := takeOption(cfg, "hostaddr", "PGHOSTADDR")
	if o.value == "" {
		return nil
	}
	invalid := badOption(o.name, "want one IP address for each host, and no host that is a socket")
	addresses, waysPerHost := strings.Split(o.value, ","), 1
	if len(ways) > 1 && usesTLS(ways[0]) != usesTLS(ways[1]) {
		waysPerHost = 2
	}
	// pgx prepares no TLS for a socket, whatever sslmode says.
	if len(ways) != len(addresses)*waysPerHost || slices.ContainsFunc(ways, isSocket) {
		return invalid
	}
	for i, way := range ways {
		address := addresses[i/waysPerHost]
		if _, err := netip.ParseAddr(address); err != nil && address != "" {
			return invalid
		}
		way.Host = cmp.Or(address, way.Host)
	}
	cfg.Host = ways[0].Host
	return nil
}

func applyTLSVersions(cfg *pgconn.Config, ways []*pgconn.FallbackConfig) error {
	versions := map[string]uint16{"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	lowest := takeOption(cfg, "ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION")
	highest := takeOption(cfg, "ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION")
	minVersion, minKnown := versions[strings.ToLower(lowest.value)]
	maxVersion, maxKnown := versions[strings.ToLower(highest.value)]
	switch {
	case !minKnown:
		return badOption(lowest.name, "want TLSv1.2 or TLSv1.3")
	case !maxKnown, maxVersion != 0 && maxVersion < tls.VersionTLS12:
		return badOption(highest.name, "want TLSv1.2 or TLSv1.3")
	}
	for _, way := range ways {
		if usesTLS(way) {
			way.TLSConfig.MinVersion, way.TLSConfig.MaxVersion = max(minVersion, tls.VersionTLS12), maxVersion
		}
	}
	return nil
}
