package overload

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// maxQueueTime is longer than routers let a request wait. An older stamp
	// comes from a wrong clock or from the client.
	maxQueueTime = time.Minute
	// onePacket is the longest body that is taken to arrive with its headers.
	onePacket = 1400
)

// queueTime returns how long before now a router received r, if r says so.
func queueTime(r *http.Request, now time.Time) (time.Duration, bool) {
	if r.ContentLength < 0 || r.ContentLength > onePacket {
		return 0, false // A router that buffers the body may have spent the time receiving it.
	}
	values := r.Header["X-Request-Start"]
	if len(values) == 0 {
		values = r.Header["X-Queue-Start"]
	}
	if len(values) == 0 {
		return 0, false
	}
	// A router that does not replace the client's value adds its own after it.
	last := values[len(values)-1]
	stamp, ok := parseStamp(last[strings.LastIndexByte(last, ',')+1:])
	wait := float64(now.UnixMicro())/1e6 - stamp
	if !ok || wait > maxQueueTime.Seconds() || wait < -maxQueueTime.Seconds() {
		return 0, false
	}
	return time.Duration(max(wait, 0) * float64(time.Second)).Round(time.Microsecond), true
}

// parseStamp returns a router's Unix time in seconds. Its size tells its unit:
// seconds (nginx), milliseconds (Heroku), microseconds (Apache) or nanoseconds (Render).
func parseStamp(value string) (seconds float64, ok bool) {
	value = strings.TrimLeft(value, " \ttT=")
	value, _, _ = strings.Cut(value, " ") // Apache may add " D=123".
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil || !(seconds > 0 && seconds < 1e20) {
		return 0, false
	}
	for seconds >= 1e11 {
		seconds /= 1000
	}
	return seconds, true
}

// measureQueueTime samples the wait of r before this process. It is only
// published: clocks differ and clients can send the header, so it steers nothing.
func (l *Limiter) measureQueueTime(r *http.Request) {
	now := time.Now
	if l.clock != nil {
		now = l.clock
	}
	if wait, ok := queueTime(r, now()); ok {
		l.lock()
		l.meter.waits.add(wait, maxQueueTime)
		l.mu.Unlock()
	}
}
