package proxy_test

import (
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

const (
	get     = "GET / HTTP/1.1\nHost: a\n\n"
	post    = "POST / HTTP/1.1\nHost: a\n"
	ok      = "HTTP/1.1 200 OK\n"
	okEmpty = ok + "Content-Length: 0\n\n"
	chunked = "Transfer-Encoding: chunked\n\n"
)

func TestTheTargetArrivesAsItCame(t *testing.T) {
	app := serve(t, echo)
	plain, _ := startProxy(t, app, roomy())
	under, _ := startProxy(t, app+"/v%2F1/", roomy())
	for _, target := range []string{"/a|b%2Fc", "//a|b%2fc", `/é/{x}^"%41`, "/a/../b/./", "/a?", "/a#b?c=%zz;d"} {
		for url, prefix := range map[string]string{plain: "", under: "/v%2F1"} {
			for _, host := range []string{"", "http://shop.example"} {
				if _, got := fetch(t, url, host+target); !strings.HasPrefix(got, "shop.example "+prefix+target+"\n") {
					t.Errorf("%s%s under %q arrived as %q", host, target, prefix, strings.Split(got, "\n")[0])
				}
			}
		}
	}
}

func TestTheRequestKeepsItsParts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ sent, end, want, not string }{
		"OPTIONS *":       {"OPTIONS * HTTP/1.1\nHost: a\n\n", "\n\n", "OPTIONS * HTTP/1.1", "User-Agent"},
		"two agents":      {post + "User-Agent: a\nUser-Agent: b\n\n", "\n\n", "User-Agent: a\nUser-Agent: b\n", "Content-Length"},
		"a length of 0":   {"GET / HTTP/1.1\nHost: a\nContent-Length: 0\n\n", "\n\n", "Content-Length: 0", "Accept-Encoding"},
		"hop by hop":      {post + "Connection: X-Hop, Content-Length\nX-Hop: 1\nContent-Length: 2\n\nhi", "\n\nhi", "Content-Length: 2", "X-Hop"},
		"two framings":    {post + "Content-Length: 1\n" + chunked + "2\nhi\n0\n\n", "\n0\n\n", "chunked", "Content-Length"},
		"trailers":        {post + "Trailer: Sum, Spillway-Degraded\n" + chunked + "0\nSum: 1\nspillway_degraded: 1\n\n", "\n0\nSum: 1\n\n", "Trailer: Sum\n", "egraded"},
		"sudden trailers": {post + chunked + "0\nSum: 1\n\n", "\n0\nSum: 1\n\n", "chunked", "Trailer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, app := connect(t, c.sent)
			if got := app.hear(c.end); !strings.Contains(got, c.want) || strings.Contains(got, c.not) {
				t.Errorf("the app got %q; want %q and no %q", got, c.want, c.not)
			}
		})
	}
}

func TestTheAnswerKeepsItsParts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ version, sent, want, not string }{
		"no type":             {"1.1", ok + "Content-Length: 6\n\n<html>", "<html>", "content-type"},
		"no type after hints": {"1.1", "HTTP/1.1 103 Early Hints\nLink: </a>\n\n" + ok + "Content-Length: 6\n\n<html>", "link: </a>\n\nhttp/1.1 200", "content-type"},
		"no hints for 1.0":    {"1.0", "HTTP/1.1 103 Early Hints\n\n" + ok + chunked + "2\nhi\n0\n\n", "\n\nhi", "hints"},
		"not modified":        {"1.1", "HTTP/1.1 304 Not Modified\nContent-Type: a/b\n\n", "content-type: a/b", "chunked"},
		"a trailer's twin":    {"1.1", ok + "Trailer: Sum\nSum: 0\n" + chunked + "0\nSum: 1\n\n", "\n0\nsum: 1\n\n", "content-length"},
		"cut short":           {"1.1", ok + chunked + "2\nhi\n", "hi", "\n0\n"},
		"ended by a close":    {"1.1", "HTTP/1.0 200 OK\n\nhi", "hi\n0\n\n", "content-type"},
		"an unasked upgrade":  {"1.1", "HTTP/1.1 101 Switching Protocols\nConnection: Upgrade\nUpgrade: x\n\n", "502 bad", "upgrade"},
		"a bad status":        {"1.1", "HTTP/1.1 099 What\n\n", "502 bad", "what"},
		"endless headers":     {"1.1", ok + "A: " + strings.Repeat("a", 2<<20) + "\n\n", "502 bad", "aaa"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, app := connect(t, "GET / HTTP/"+c.version+"\nHost: a\nConnection: close\n\n")
			app.hear("\n\n")
			go func() { _ = app.say(c.sent).Close() }()
			if got := strings.ToLower(client.rest()); !strings.Contains(got, c.want) || strings.Contains(got, c.not) {
				t.Errorf("the client got %.300q; want %q and no %q", got, c.want, c.not)
			}
		})
	}
}

func TestBothBodiesFlowAtOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ head, first, last string }{
		"in chunks":     {chunked, "3\none\n", "3\ntwo\n0\n\n"},
		"with a length": {"Content-Length: 6\n\n", "one", "two"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, app := connect(t, post+c.head)
			app.hear("\n\n")
			app.say(ok + c.head)
			client.hear("\n\n")
			for _, part := range []string{c.first, c.last} {
				client.say(part)
				app.hear(part)
				app.say(part)
				client.hear(part)
			}
		})
	}
}

func TestAnAppMayAnswerAndThenRead(t *testing.T) {
	t.Parallel()
	client, app := connect(t, post+"Content-Length: 6\n\none")
	app.hear("one")
	app.say(okEmpty)
	client.hear("\n\n")
	client.say("two")
	app.hear("two")
}

func TestAnEarlyRefusalOfALargeBodyArrives(t *testing.T) {
	t.Parallel()
	for range 10 {
		client, app := connect(t, post+"Content-Length: 8000000\n\n")
		go client.say(strings.Repeat("a", 8000000))
		app.hear("\n\naaa")
		_ = app.say("HTTP/1.1 413 Too Large\nConnection: close\nContent-Length: 2\n\nno").Close()
		if status, body := client.answer(); status != 413 || body != "no" {
			t.Fatalf("got %d %q", status, body)
		}
	}
}

func TestAnUpgradeKeepsEarlyBytesAndHalfCloses(t *testing.T) {
	t.Parallel()
	const upgrade = "Connection: Upgrade\nUpgrade: chat\n\n"
	client, app := connect(t, "GET / HTTP/1.1\nHost: a\n"+upgrade+"early")
	app.hear("\n\n")
	app.say("HTTP/1.1 101 Switching Protocols\n" + upgrade + "hello")
	client.hear("\n\nhello")
	_ = client.say(" late").CloseWrite()
	asked := app.rest()
	_ = app.say("bye").Close()
	if answered := client.rest(); asked != "early late" || answered != "bye" {
		t.Errorf("the app got %q, and the client %q", asked, answered)
	}
}

func TestOnlyACleanConnectionToTheAppIsUsedAgain(t *testing.T) {
	testenv.Slow(t, "seconds for an idle connection to close")
	t.Parallel()
	upstream, accept := listen(t)
	url, _ := startProxy(t, upstream, roomy())
	client := dial(t, url)
	expect := func(app *wire, answer string, want int) {
		t.Helper()
		app.hear("\n\n")
		if app.say(answer); answer == "" {
			_ = app.Close()
		}
		if want != 0 {
			if got, _ := client.answer(); got != want {
				t.Fatalf("status %d, want %d", got, want)
			}
		}
	}
	// Bytes past an answer's end are no answer to the next request.
	client.say(get)
	expect(accept(), okEmpty+"HTTP/1.1 418 Stray\nContent-Length: 0\n\n", 200)
	client.say(get)
	app := accept()
	expect(app, okEmpty, 200)

	// A connection that the app has closed costs no request.
	_ = app.Close()
	client.say(post + "\n")
	app = accept()
	expect(app, okEmpty, 200)

	// If it closes with a request on the way, a GET is sent again, and a POST is not.
	client.say(get)
	expect(app, "", 0)
	app = accept()
	expect(app, okEmpty, 200)
	client.say(post + "\n")
	expect(app, "", 502)

	// An unused one is closed.
	client.say(get)
	app = accept()
	expect(app, okEmpty, 200)
	app.rest()
}

func TestAClientThatLeavesEndsTheAppsRequest(t *testing.T) {
	t.Parallel()
	client, app := connect(t, get)
	app.hear("\n\n")
	_ = client.Close()
	app.rest()
}
