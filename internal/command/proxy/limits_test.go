package proxy_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/command/proxy"
	"github.com/spillway/spillway/internal/testenv"
)

const (
	stall = time.Second
	// longStall is for a client that must not stall, on a machine that may hold it up for a second or two.
	longStall = 4 * time.Second
)

func stallAfter(silence time.Duration) proxy.Limits {
	limits := proxy.DefaultLimits()
	limits.Stall = silence
	return limits
}

// trickle sends so many letters, one at a time, over more than a longStall in all.
func (w *wire) trickle(letters int) {
	for range letters {
		time.Sleep((longStall + time.Second) / time.Duration(letters))
		w.say("a")
	}
}

func TestHeadersAreBounded(t *testing.T) {
	url, _ := startProxy(t, serve(t, echo), roomy())
	for size, want := range map[int]int{63 << 10: 200, 69 << 10: 431} {
		if got, _ := fetch(t, url, "/", "Cookie: "+strings.Repeat("a", size)); got != want {
			t.Errorf("%d bytes: status %d, want %d", size, got, want)
		}
	}
}

func TestTheOldestIdleConnectionMakesRoom(t *testing.T) {
	t.Parallel()
	upstream, accept := listen(t)
	limits := proxy.DefaultLimits()
	limits.IdleConnections = 2
	url, _ := startProxyWithin(t, upstream, roomy(), limits)
	busy, app := dial(t, url).say(get), accept()
	app.hear("\n\n")
	silent, unfinished := dial(t, url), dial(t, url).say(post)
	dial(t, url)
	dial(t, url)
	silent.rest()
	unfinished.rest()
	app.say(okEmpty)
	busy.hear(ok)
	for range 20 { // It is idle too, a moment after its answer.
		dial(t, url)
		time.Sleep(10 * time.Millisecond)
	}
	busy.rest()
}

func TestUnfinishedHeadersHaveABoundOfTheirOwn(t *testing.T) {
	t.Parallel()
	limits := proxy.DefaultLimits()
	limits.UnfinishedHeaders = 2
	url, _ := startProxyWithin(t, serve(t, echo), roomy(), limits)
	kept := dial(t, url)
	kept.say(post + "Cookie: " + strings.Repeat("a", 20000) + "\n\n").answer()
	closed := make(chan struct{}, 5)
	for range cap(closed) {
		client := dial(t, url).say(post)
		go func() {
			if _, err := client.in.ReadByte(); !errors.Is(err, os.ErrDeadlineExceeded) {
				closed <- struct{}{}
			}
		}()
	}
	testenv.Eventually(t, 15*time.Second, "three of five to be closed", func() bool { return len(closed) == 3 })
	if status, _ := kept.say(get).answer(); status != http.StatusOK || len(closed) != 3 {
		t.Errorf("status %d on an idle connection, and %d are closed", status, len(closed))
	}
}

func TestABadBodyIsTheClientsFault(t *testing.T) {
	t.Parallel()
	for sent, want := range map[string]string{"Content-Length: 9\n\none": "408", chunked + "3\none\n": "408", chunked + "x\n": "400"} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			upstream, accept := listen(t)
			url, _ := startProxyWithin(t, upstream, roomy(), stallAfter(stall))
			client := dial(t, url).say(post + sent)
			if got := accept().rest(); strings.HasSuffix(got, "\n0\n\n") {
				t.Errorf("the app got a body that looks whole: %q", got)
			}
			if got := client.rest(); !strings.HasPrefix(got, "HTTP/1.1 "+want) {
				t.Errorf("the client got %q", got)
			}
		})
	}
}

func TestARefusalDoesNotWaitForTheBody(t *testing.T) {
	t.Parallel()
	a := overload.DefaultAdaptive()
	a.MaxBucketSize = 1
	for limits, closes := range map[proxy.Limits]bool{proxy.DefaultLimits(): false, stallAfter(stall): true} {
		url, limiter := startProxyWithin(t, serve(t, echo), overload.Config{TargetLatency: time.Minute, Controller: a}, limits)
		limiter.Admit(overload.Normal)
		client := dial(t, url).say(post + "Content-Length: 9\n\none")
		if client.hear("HTTP/1.1 503"); closes {
			client.rest()
		}
	}
}

func TestAClientThatTakesNothingIsDropped(t *testing.T) {
	t.Parallel()
	ended := make(chan error, 1)
	url, _ := startProxyWithin(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		var err error
		for i, part := 0, make([]byte, 1<<20); i < 1000 && err == nil; i++ {
			_, err = w.Write(part)
		}
		ended <- err
	}), roomy(), stallAfter(stall))
	dial(t, url).say(get)
	select {
	case err := <-ended:
		if err == nil {
			t.Error("the proxy took a gigabyte that its client did not")
		}
	case <-time.After(20 * time.Second):
		t.Error("the app is still held")
	}
}

func TestSlowIsNotStalled(t *testing.T) {
	testenv.Slow(t, "seconds of silence")
	t.Parallel()
	url, _ := startProxyWithin(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		time.Sleep(longStall + time.Second)
		_, _ = w.Write(body)
		w.(http.Flusher).Flush()
		time.Sleep(longStall + time.Second)
	}), roomy(), stallAfter(longStall))
	client := dial(t, url).say(post + "Content-Length: 12\n\n")
	client.trickle(12)
	client.hear("aaaaaaaaaaaa\n0\n\n")
}

func TestAnAppThatIgnoresExpectGetsTheBody(t *testing.T) {
	t.Parallel()
	upstream, accept := listen(t)
	url, _ := startProxyWithin(t, upstream, roomy(), proxy.DefaultLimits())
	client := dial(t, url).say(post + "Expect: 100-continue\nContent-Length: 4\n\n")
	client.hear("100 Continue\n\n")
	client.say("body")
	accept().hear("\n\nbody")
}

func TestLongPollsAndSilentSocketsStayOpen(t *testing.T) {
	testenv.Slow(t, "seconds of silence")
	t.Parallel()
	const upgrade = "Connection: Upgrade\nUpgrade: chat\n\n"
	upstream, accept := listen(t)
	url, _ := startProxyWithin(t, upstream, roomy(), stallAfter(stall))
	client, app := dial(t, url).say("GET / HTTP/1.1\nHost: a\n"+upgrade), accept()
	time.Sleep(stall + stall/5)
	app.say("HTTP/1.1 101 Switching Protocols\n" + upgrade)
	client.hear("chat\n\n")
	time.Sleep(stall + stall/5)
	client.say("ping")
	app.hear("ping")
	app.say("pong")
	client.hear("pong")
}
