package dburl

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/spillway/spillway/internal/base/secret"
)

const mysqlTuning = railsTuning +
	// mysql2 and Trilogy
	`collation connecttimeout readtimeout writetimeout waittimeout variables flags localinfile secureauth getserverpublickey
	automaticclose foundrows multistatement multiresult maxallowedpacket keepaliveenabled keepaliveidle keepaliveinterval keepalivecount ` +
	// Laravel, Doctrine and Prisma
	`charset engine timezone sticky prefixindexes serverversion connectionlimit pooltimeout sockettimeout statementcachesize ` +
	// JDBC and Go
	`autoreconnect useunicode characterencoding servertimezone allowpublickeyretrieval zerodatetimebehavior
	rewritebatchedstatements parsetime loc interpolateparams multistatements compress`

// SQLAlchemy writes mysql+driver://.
var mysqlScheme = regexp.MustCompile(`(?i)^(jdbc:)?(mysql2?|mariadb|trilogy)(\+\w+)?:`)

// IsMySQL says whether text begins like the URL of a MySQL or MariaDB database.
func IsMySQL(text string) bool { return mysqlScheme.MatchString(strings.TrimSpace(text)) }

// MySQL returns the driver's settings for a URL.
func MySQL(raw string) (*mysql.Config, error) {
	raw = strings.TrimPrefix(strings.TrimSpace(raw), "jdbc:")
	u, err := secret.ParseURL(raw)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	cfg, err := mysqlConfig(u)
	if err != nil {
		return nil, fmt.Errorf("url %s: %w", secret.URL(raw), err)
	}
	return cfg, nil
}

func mysqlConfig(u *url.URL) (*mysql.Config, error) {
	if u.Opaque != "" {
		return nil, errors.New("want mysql://user:password@host:port/database")
	}
	all, err := parseOptions(u.RawQuery)
	if err != nil {
		return nil, err
	}
	cfg := mysql.NewConfig()
	password, _ := u.User.Password()
	cfg.User = cmp.Or(u.User.Username(), all.take("username").value, all.take("user").value)
	cfg.Passwd = cmp.Or(password, all.take("password").value)
	cfg.DBName = cmp.Or(strings.TrimPrefix(u.Path, "/"), all.take("database").value)

	host, port := cmp.Or(u.Hostname(), all.take("host").value, "localhost"), cmp.Or(u.Port(), all.take("port").value, "3306")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, errors.New("its port is invalid: want a number up to 65535")
	}
	cfg.Net, cfg.Addr = "tcp", net.JoinHostPort(host, port)
	// As in MySQL's own client, a socket is only for localhost.
	if socket := cmp.Or(all.take("socket").value, all.take("unixsocket").value); socket != "" && host == "localhost" {
		cfg.Net, cfg.Addr = "unix", socket
	}
	if err := applyTLS(cfg, host, all); err != nil {
		return nil, err
	}
	// Amazon's IAM tokens and LDAP need the password itself.
	if o := all.take("enablecleartextplugin"); o.value == "true" || o.value == "1" {
		if cfg.Net == "tcp" && (cfg.TLS == nil || cfg.AllowFallbackToPlaintext) {
			return nil, o.unusable("it would send the password unencrypted: add ssl_mode=verify_identity")
		}
		cfg.AllowCleartextPasswords = true
	}
	return cfg, all.refuseRest(mysqlTuning)
}
