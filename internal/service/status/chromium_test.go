package status_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv"
)

// A browser is one tab of a headless Chromium, driven through the DevTools
// protocol on a pipe.
type browser struct {
	t       *testing.T
	to      *os.File
	from    *os.File
	reader  *bufio.Reader
	session string
	lastID  int
	// requests holds the URLs asked for, and problems what the console would show in red.
	requests, problems []string
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	// Chromium's children can write to the profile for a moment after it has ended.
	profile, _ := testenv.UnprivilegedDir(t)
	cmd := exec.Command(testenv.Need(t, "chromium", "chromium-browser", "google-chrome"),
		"--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars", "--lang=en-US",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	commands, to, err := os.Pipe()
	must(t, err)
	from, replies, err := os.Pipe()
	must(t, err)
	cmd.ExtraFiles = []*os.File{commands, replies}
	testenv.Start(t, cmd)
	_, _ = commands.Close(), replies.Close()
	t.Cleanup(func() { _, _ = to.Close(), from.Close() })

	b := &browser{t: t, to: to, from: from, reader: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	must(t, json.Unmarshal(b.call("Target.createTarget", `{"url": "about:blank"}`), &tab))
	must(t, json.Unmarshal(b.call("Target.attachToTarget", `{"flatten": true, "targetId": `+quoted(tab.TargetID)+`}`), &tab))
	b.session = tab.SessionID
	for _, domain := range []string{"Network", "Runtime", "Log"} {
		b.call(domain+".enable", "{}")
	}
	return b
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// call returns a command's result, and notes the events that arrive before it.
func (b *browser) call(method, params string) json.RawMessage {
	b.t.Helper()
	b.lastID++
	session := ""
	if b.session != "" {
		session = `, "sessionId": ` + quoted(b.session)
	}
	_, err := fmt.Fprintf(b.to, `{"id": %d, "method": %q, "params": %s%s}`+"\x00", b.lastID, method, params, session)
	must(b.t, err)
	must(b.t, b.from.SetReadDeadline(time.Now().Add(2*time.Minute)))
	for {
		raw, err := b.reader.ReadBytes(0)
		must(b.t, err)
		var m struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct {
				Request struct{ URL string }
				Entry   struct{ Source, Level string }
			}
		}
		must(b.t, json.Unmarshal(raw[:len(raw)-1], &m))
		switch {
		case m.ID == b.lastID && m.Error != nil:
			b.t.Fatalf("%s: %s", method, m.Error)
		case m.ID == b.lastID:
			return m.Result
		case m.Method == "Network.requestWillBeSent":
			b.requests = append(b.requests, m.Params.Request.URL)
		case m.Method == "Runtime.exceptionThrown", m.Params.Entry.Level == "error" && m.Params.Entry.Source != "network":
			b.problems = append(b.problems, string(raw))
		}
	}
}

// eval returns the value of a JavaScript expression as text, or what it threw.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result struct{ Value, Description string }
	}
	must(b.t, json.Unmarshal(b.call("Runtime.evaluate", `{"expression": `+quoted("String("+expression+")")+`}`), &reply))
	return reply.Result.Value + reply.Result.Description
}

// do runs a JavaScript expression for its effect, and ends the test if that throws.
func (b *browser) do(expression string) {
	b.t.Helper()
	if thrown := b.eval("(" + expression + `, "")`); thrown != "" {
		b.t.Fatalf("%s: %s", expression, thrown)
	}
}

func (b *browser) await(expression, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); b.eval(expression) != want; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q, want %q; problems: %v", expression, b.eval(expression), want, b.problems)
		}
	}
}

func element(selector string) string { return "document.querySelector(" + quoted(selector) + ")" }

func (b *browser) awaitText(selector, part string) {
	b.t.Helper()
	b.await(element(selector)+"?.innerText.includes("+quoted(part)+") || "+element(selector)+"?.innerText", "true")
}

func (b *browser) open(url string, width, height int, scheme string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": %t}`, width, height, width < 600))
	b.call("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": `+quoted(scheme)+`}]}`)
	b.do("window.isOld = true")
	b.call("Page.navigate", `{"url": `+quoted(url)+`}`)
	b.await("!window.isOld && "+element("#about")+"?.innerText.length > 0", "true")
}

// click presses the mouse on the middle of an element, once that can be seen. A refresh
// can move the element meanwhile, so a click that lands elsewhere is swallowed and repeated.
func (b *browser) click(selector string) {
	b.t.Helper()
	for range 20 {
		b.await(element(selector)+"?.checkVisibility()", "true")
		at := b.eval(`((e) => { e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect();
			window.clickMissed = true;
			window.checkClick = (event) => {
				window.clickMissed = !` + element(selector) + `?.contains(event.target);
				if (window.clickMissed) { event.preventDefault(); event.stopPropagation() }
			};
			addEventListener("click", window.checkClick, {capture: true, once: true});
			return '"x": ' + (r.x + r.width / 2) + ', "y": ' + (r.y + r.height / 2) })(` + element(selector) + `)`)
		for _, kind := range []string{"mousePressed", "mouseReleased"} {
			b.call("Input.dispatchMouseEvent", `{"type": `+quoted(kind)+`, "button": "left", "clickCount": 1, `+at+`}`)
		}
		if b.eval(`(removeEventListener("click", window.checkClick, true), window.clickMissed === true)`) != "true" {
			return
		}
	}
	b.t.Fatalf("no click lands on %s", selector)
}

// focus gives an element the focus, once the page has drawn it.
func (b *browser) focus(selector string) {
	b.t.Helper()
	b.await(element(selector)+"?.checkVisibility()", "true")
	b.do(element(selector) + ".focus()")
}

// press presses a key that types nothing, such as Tab.
func (b *browser) press(key string, code int) {
	b.t.Helper()
	for _, kind := range []string{"rawKeyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type": %q, "key": %q, "windowsVirtualKeyCode": %d}`, kind, key, code))
	}
}

// fill types text over what a field holds.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.do(element(selector) + ".select()")
	b.call("Input.insertText", `{"text": `+quoted(text)+`}`)
}

// screenshot leaves a picture among the test's artifacts: see go test -artifacts.
func (b *browser) screenshot(name string) {
	b.t.Helper()
	var shot struct{ Data []byte }
	must(b.t, json.Unmarshal(b.call("Page.captureScreenshot", "{}"), &shot))
	must(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), shot.Data, 0o600))
}
