package proxy

import (
	"bufio"
	"cmp"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/exporter/overload"
)

func isChunked(r *http.Request) bool { return len(r.TransferEncoding) > 0 }

func hasBody(r *http.Request) bool { return r.ContentLength > 0 || isChunked(r) }

func wantsUpgrade(r *http.Request) bool {
	return hasToken(r.Header["Connection"], "upgrade") && r.Header.Get("Upgrade") != ""
}

func hasToken(values []string, token string) bool {
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			if strings.EqualFold(strings.TrimSpace(item), token) {
				return true
			}
		}
	}
	return false
}

// isHopByHop reports whether a header is about one connection, and so goes no further.
func isHopByHop(name string, connection []string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization", "Te", "Transfer-Encoding", "Upgrade":
		return true
	case "Content-Length", "Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto":
		return false // No client may take these away.
	}
	return hasToken(connection, name)
}

// isDegradedHeader allows for Rack, WSGI and CGI, which read an underscore as a hyphen.
func isDegradedHeader(name string) bool {
	return len(name) == len(DegradedHeader) && strings.EqualFold(strings.ReplaceAll(name, "_", "-"), DegradedHeader)
}

// target returns the path and query as the client wrote them, under prefix.
func target(r *http.Request, prefix string) string {
	raw := r.RequestURI
	switch {
	case strings.HasPrefix(raw, "/"):
		return prefix + raw
	case raw == "*", r.Method == http.MethodConnect:
		return raw
	}
	// It is a whole URL, whose host net/http has put in r.Host.
	_, raw, _ = strings.Cut(raw, ":")
	if rest, ok := strings.CutPrefix(raw, "//"); ok {
		raw = rest[strings.IndexAny(rest+"/", "/?"):]
	}
	return prefix + "/" + strings.TrimPrefix(raw, "/")
}

// writeHead sends the request's line and headers. net/http has checked that none holds a line break.
func (f *forwarder) writeHead(out *bufio.Writer, r *http.Request) error {
	line := func(parts ...string) {
		for _, part := range parts {
			_, _ = out.WriteString(part) // Flush returns the first error.
		}
		_, _ = out.WriteString("\r\n")
	}
	line(r.Method, " ", target(r, f.prefix), " HTTP/1.1")
	line("Host: ", cmp.Or(r.Host, f.host))

	names, connection := make([]string, 0, 32), r.Header["Connection"]
	for name := range r.Header {
		if name != "Content-Length" && name != "X-Forwarded-For" && !isHopByHop(name, connection) && !isDegradedHeader(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		for _, value := range r.Header[name] {
			line(name, ": ", value)
		}
	}

	if isChunked(r) {
		line("Transfer-Encoding: chunked")
		if announced := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Trailer)), isDegradedHeader); len(announced) > 0 {
			line("Trailer: ", strings.Join(announced, ", "))
		}
	} else if r.Header["Content-Length"] != nil {
		line("Content-Length: ", strconv.FormatInt(r.ContentLength, 10))
	}
	if hasToken(r.Header["Te"], "trailers") {
		line("Te: trailers")
	}
	if wantsUpgrade(r) {
		line("Connection: Upgrade")
		line("Upgrade: ", strings.Join(r.Header["Upgrade"], ", "))
	}

	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	line("X-Forwarded-For: ", strings.Join(append(slices.Clip(r.Header["X-Forwarded-For"]), client), ", "))
	// The router in front knows the client's host and scheme, and this hop does not.
	if r.Header["X-Forwarded-Host"] == nil {
		line("X-Forwarded-Host: ", r.Host)
	}
	if r.Header["X-Forwarded-Proto"] == nil {
		line("X-Forwarded-Proto: http")
	}
	if overload.Degraded(r.Context()) {
		line(DegradedHeader, ": 1")
	}
	line()
	return out.Flush()
}

func copyEndToEnd(to, from http.Header) {
	connection := from["Connection"]
	for name, values := range from {
		if !isHopByHop(name, connection) {
			to[name] = values
		}
	}
}

// copyAnswerHead fills h so that net/http sends the app's headers, and guesses at none.
func copyAnswerHead(h http.Header, answer *http.Response) {
	h["Content-Type"] = nil
	copyEndToEnd(h, answer.Header)
	if answer.ContentLength < 0 {
		h.Set("Transfer-Encoding", "chunked")
	}
	if len(answer.Trailer) > 0 {
		// Under this spelling, net/http does not repeat a header of the same name as a trailer.
		h["trailer"] = []string{strings.Join(slices.Sorted(maps.Keys(answer.Trailer)), ", ")}
	}
	if answer.StatusCode == http.StatusNotModified {
		// net/http would drop them under their usual spelling.
		for _, name := range []string{"Content-Type", "Content-Length"} {
			h[strings.ToLower(name)] = h[name]
		}
	}
}
