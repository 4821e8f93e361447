package pgconn

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// translate rewrites the options of other clients as those that pgx knows.
func (d *databaseURL) translate() error {
	for theirs, ours := range map[string]string{
		"username": "user", "schema_search_path": "search_path", // Rails
		"socket_dir":    "host",                                                                         // Ecto
		"currentSchema": "search_path", "channelBinding": "channel_binding", "gssEncMode": "gssencmode", // JDBC
		"requireAuth": "require_auth", "sslNegotiation": "sslnegotiation", "kerberosServerName": "krbsrvname",
	} {
		if value := d.take(theirs); value != "" && d.options[ours] == "" {
			d.options[ours] = value
		}
	}
	if kind := d.take("targetServerType"); kind != "" { // JDBC
		attrs, known := map[string]string{
			"any": "any", "primary": "primary", "master": "primary", "preferPrimary": "primary",
			"secondary": "standby", "slave": "standby", "preferSecondary": "prefer-standby", "preferSlave": "prefer-standby",
		}[kind]
		if !known {
			return badOption("targetServerType", "want any, primary, secondary, preferPrimary or preferSecondary")
		}
		d.options["target_session_attrs"] = attrs
	}
	if address := d.optionOr("hostaddr", "PGHOSTADDR"); address != "" && !d.hasHost && d.optionOr("host", "PGHOST") == "" && !d.usesService() {
		d.options["host"] = address
	}
	return d.translateTLS()
}

func (d *databaseURL) optionOr(name, variable string) string {
	return cmp.Or(d.options[name], os.Getenv(variable))
}

// usesService says whether a service file has a say, which ranks above the variables.
func (d *databaseURL) usesService() bool { return d.optionOr("service", "PGSERVICE") != "" }

// stricter returns the sslmode that protects more. One that is not valid is kept,
// for pgx to report.
func stricter(mode, other string) string {
	order := []string{"", "disable", "allow", "prefer", "no-verify", "require", "verify-ca", "verify-full"}
	if i := slices.Index(order, mode); i >= 0 && i < slices.Index(order, other) {
		return other
	}
	return mode
}

// translateTLS turns each client's way of asking for TLS into an sslmode.
func (d *databaseURL) translateTLS() error {
	mode := d.options["sslmode"]
	if !d.usesService() {
		mode = d.optionOr("sslmode", "PGSSLMODE")
	}
	if d.optionOr("requiressl", "PGREQUIRESSL") == "1" && (mode == "" && !d.usesService() || d.options["requiressl"] == "1") {
		mode = stricter(mode, "require")
	}
	delete(d.options, "requiressl")

	// To JDBC, ssl=true means verify-full. To libpq it means require.
	sslTrue := "require"
	switch d.take("sslfactory") {
	case "", "org.postgresql.ssl.LibPQFactory":
		if d.jdbc && d.options["sslmode"] == "" {
			sslTrue = "verify-full"
		}
	case "org.postgresql.ssl.NonValidatingFactory":
	case "org.postgresql.ssl.DefaultJavaSSLFactory":
		mode = verifying(mode)
	default:
		return badOption("sslfactory", "Spillway runs no Java class: want sslmode and sslrootcert")
	}

	ssl := d.take("ssl")
	wanted, known := map[string]string{"": "", "true": sslTrue, "1": "verify-full", "no-verify": "no-verify", "false": "disable", "0": "disable"}[ssl]
	switch {
	case !known:
		return badOption("ssl", "want true, false or no-verify")
	case wanted == "disable" && d.usesService():
	case d.sslIsLast || d.options["sslmode"] == "":
		mode = stricter(mode, wanted)
	}

	accept := d.take("sslaccept") // Prisma
	if accept == "strict" {
		mode = verifying(mode)
	} else if accept != "" && accept != "accept_invalid_certs" {
		return badOption("sslaccept", "want strict or accept_invalid_certs")
	}
	d.translateLoneCertificate(accept != "accept_invalid_certs" || strings.HasPrefix(mode, "verify"))

	if mode == "no-verify" { // node-postgres. With an authority, require would verify.
		mode, d.options["sslrootcert"] = "require", ""
	}
	if mode != "" {
		d.options["sslmode"] = mode
	}
	return nil
}

// translateLoneCertificate deals with an sslcert that has no sslkey. libpq then has
// a default key. To Prisma it is the authority's certificate, which has none.
func (d *databaseURL) translateLoneCertificate(verifies bool) {
	if d.options["sslcert"] == "" || d.optionOr("sslkey", "PGSSLKEY") != "" || d.usesService() {
		return
	}
	if key := defaultFile("postgresql.key"); key != "" {
		d.options["sslkey"] = key
	} else if authority := d.take("sslcert"); verifies {
		d.options["sslrootcert"] = cmp.Or(d.options["sslrootcert"], authority)
	}
}

// verifying returns the sslmode for a client that checks the certificate if it uses TLS.
func verifying(mode string) string {
	if mode == "disable" {
		return mode
	}
	return stricter(mode, "verify-full")
}

// defaultFile returns the path of one of libpq's own files, if it exists.
func defaultFile(name string) string {
	home, err := os.UserHomeDir()
	path := filepath.Join(home, ".postgresql", name)
	if _, statErr := os.Stat(path); err != nil || statErr != nil {
		return ""
	}
	return path
}
