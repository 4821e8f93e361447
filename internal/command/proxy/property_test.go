package proxy_test

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strconv"
	"strings"
	"testing"
	"time"
)

var exchanges = flag.Int("exchanges", 400, "how many seeds TestProxiedTrafficIsDirectTraffic tries")

// A script is what the client and the app do in one exchange. Both derive it from the seed.
type script struct {
	method, target string
	headers        string
	body           []byte
	chunked        bool
	trailers       string
	expect         bool

	app      string // what the app does
	hints    int
	status   int
	answer   []byte
	reply    http.Header
	announce bool
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func newScript(seed int) script {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	text := func() []byte {
		b := make([]byte, pick(r, 0, 1, 100, 4096, 5000, 70000))
		for i := range b {
			b[i] = byte(r.Uint32())
		}
		return b
	}
	s := script{
		method: pick(r, "GET", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "purge"),
		app:    pick(r, "plain", "plain", "range", "stream", "duplex", "refuse", "upgrade"),
		hints:  pick(r, 0, 0, 1, 2), status: pick(r, 200, 200, 201, 204, 302, 304, 404, 500, 599),
		answer: text(), reply: http.Header{"Content-Type": nil}, announce: r.IntN(2) == 0,
		target: "/", headers: fmt.Sprintf("Host: Shop.example:80\nSeed: %d\n", seed),
	}
	for range r.IntN(7) {
		s.target += pick(r, "a", "/", "/", "%2F", "%2f", "|", "..", ";x=1", "é", "%41", "{}", "+", "%20", "?", "&", "#", `\`, "*", ":", "@")
	}
	for range r.IntN(7) {
		value := pick(r, "a", "b, c", "", `"é"`, "x=1; y=2")
		s.headers += pick(r, "Cookie", "accept", "User-Agent", "X_Under", "Accept-Encoding", "Authorization", "Forwarded", "X-Request-Start") + ": " + value + "\n"
		s.reply.Add(pick(r, "Set-Cookie", "Vary", "Content-Type", "Content-Encoding", "Location", "Server"), value)
	}
	switch s.app {
	case "upgrade":
		s.method, s.headers = "GET", s.headers+"Connection: Upgrade\nUpgrade: chat\n"
		return s
	case "range":
		s.headers += "Range: bytes=" + pick(r, "0-0", "10-", "-5", "0-9,50-59", "99999-") + "\n"
	case "duplex", "refuse":
		s.method = "POST"
	}
	if s.method == "POST" || r.IntN(2) == 0 {
		s.body, s.chunked = append(text(), '.'), r.IntN(2) == 0
		s.expect = s.app == "refuse" || s.app != "duplex" && r.IntN(3) == 0
	}
	if s.expect {
		s.headers += "Expect: 100-continue\n"
	}
	if s.chunked {
		s.headers += "Transfer-Encoding: chunked\n" + pick(r, "", "Trailer: Sum\n", "Te: trailers\n")
		s.trailers = pick(r, "", "Sum: 1\n", "Sum: 1\nSum: 2\nOther: 3\n")
	} else if s.body != nil || r.IntN(4) == 0 {
		s.headers += fmt.Sprintf("Content-Length: %d\n", len(s.body))
	}
	return s
}

func digest(b []byte) string { return fmt.Sprintf("%d bytes %.6x", len(b), sha256.Sum256(b)) }

// playApp does the app's part, and returns what it saw.
func playApp(w http.ResponseWriter, r *http.Request) string {
	seed, _ := strconv.Atoi(r.Header.Get("Seed"))
	s, control := newScript(seed), http.NewResponseController(w)
	for _, added := range []string{"X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		r.Header.Del(added)
	}
	saw := fmt.Sprintf("%s %s %s %q %q %q", r.Method, r.Host, r.RequestURI, r.Header, r.TransferEncoding, r.Trailer)
	for i := range s.hints {
		w.Header().Set("Link", strconv.Itoa(i))
		w.WriteHeader(http.StatusEarlyHints)
		clear(w.Header())
	}
	for name, values := range s.reply {
		w.Header()[name] = values
	}
	var body []byte
	switch s.app {
	case "refuse":
		w.WriteHeader(http.StatusForbidden)
		return saw
	case "upgrade":
		conn, rw, _ := control.Hijack()
		defer func() { _ = conn.Close() }()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: chat\r\nKey: a\r\nKey: b\r\n\r\nhello")
		body, _ = io.ReadAll(rw)
		_, _ = conn.Write(body)
		return saw
	case "duplex":
		_ = control.EnableFullDuplex()
		_ = control.Flush()
	}
	body, err := io.ReadAll(r.Body)
	switch s.app {
	case "duplex":
		_, _ = w.Write(body)
	case "range":
		w.Header().Set("Content-Type", "a/b")
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(s.answer))
	case "stream":
		if s.announce {
			w.Header().Set("Trailer", "Sum")
		}
		_, _ = w.Write(s.answer[:len(s.answer)/2])
		_ = control.Flush()
		_, _ = w.Write(s.answer[len(s.answer)/2:])
		w.Header()[http.TrailerPrefix+"Sum"] = []string{"1", "2"}
	default:
		w.WriteHeader(s.status)
		_, _ = w.Write(s.answer)
	}
	return fmt.Sprintf("%s %s %v %q", saw, digest(body), err, r.Trailer)
}

// playClient does the client's part, and returns what it saw, and whether the connection can go on.
func playClient(c *wire, s script) (saw string, open bool) {
	c.say(s.method + " " + s.target + " HTTP/1.1\n" + s.headers + "\n")
	sendBody := func() {
		if !s.chunked {
			_, _ = c.Write(s.body)
			return
		}
		chunks := httputil.NewChunkedWriter(c)
		_, _ = chunks.Write(s.body[:len(s.body)/3])
		_, _ = chunks.Write(s.body[len(s.body)/3:])
		_ = chunks.Close()
		c.say(s.trailers + "\n")
	}
	if !s.expect && s.app != "duplex" {
		sendBody()
	}
	for {
		resp, err := http.ReadResponse(c.in, &http.Request{Method: s.method})
		if err != nil {
			return saw + err.Error(), false
		}
		resp.Header.Del("Date")
		_, boundary, _ := strings.Cut(resp.Header.Get("Content-Type"), "boundary=")
		steady := func(text string) string { // A multipart boundary is random.
			if boundary == "" {
				return text
			}
			return strings.ReplaceAll(text, boundary, "")
		}
		saw += steady(fmt.Sprintf("%d %q %q\n", resp.StatusCode, resp.Header, resp.Trailer))
		switch resp.StatusCode {
		case http.StatusEarlyHints:
			continue
		case http.StatusContinue:
			sendBody()
			continue
		case http.StatusSwitchingProtocols:
			_, _ = c.Write(s.answer)
			_ = c.CloseWrite()
			rest, err := io.ReadAll(c.in)
			return fmt.Sprint(saw, digest(rest), err), false
		}
		if s.app == "duplex" {
			sendBody()
		}
		body, err := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		return fmt.Sprintf("%s%s %v %q", saw, digest([]byte(steady(string(body)))), err, resp.Trailer), !resp.Close && err == nil
	}
}

func TestProxiedTrafficIsDirectTraffic(t *testing.T) {
	appSaw := make(chan string, 1)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { appSaw <- playApp(w, r) }))
	t.Cleanup(app.Close)
	proxied, _ := startProxy(t, app.URL, roomy())
	conns := map[string]*wire{} // They are kept alive, so that one exchange can spoil the next.
	play := func(url string, seed int) string {
		if conns[url] == nil {
			conns[url] = dial(t, url)
		}
		_ = conns[url].SetDeadline(time.Now().Add(20 * time.Second))
		saw, open := playClient(conns[url], newScript(seed))
		if !open {
			_ = conns[url].Close()
			delete(conns, url)
		}
		select {
		case request := <-appSaw:
			return "the app saw " + request + "\nthe client saw " + saw
		case <-time.After(20 * time.Second):
			t.Fatalf("seed %d: the app finished no request, and the client saw %s", seed, saw)
			return ""
		}
	}
	for seed := range *exchanges {
		if want, got := play(app.URL, seed), play(proxied, seed); got != want {
			t.Fatalf("seed %d (%s)\ndirect:\n%s\nproxied:\n%s", seed, newScript(seed).app, want, got)
		}
	}
}
