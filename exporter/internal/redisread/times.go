package redisread

import "time"

// Times outside these bounds are damage, not a very old job or a fast clock.
const (
	earliestUnix = 946684800 // 2000-01-01
	maxSkew      = 24 * time.Hour
)

// Age returns how long before now a job system's timestamp lies, and whether it
// can be believed. One that is ahead, as clocks differ, has the age 0.
func Age(now, stamp time.Time) (time.Duration, bool) {
	if stamp.Unix() < earliestUnix || stamp.After(now.Add(maxSkew)) {
		return 0, false
	}
	return max(0, now.Sub(stamp)), true
}

// Epoch turns a count of seconds or of milliseconds since 1970 into a time. The
// size tells the unit: 1e11 is the year 5138 in one, and 1973 in the other. Any
// other number gives the zero time.
func Epoch(n float64) time.Time {
	switch {
	case n > 0 && n < 1e11:
		return time.UnixMicro(int64(n * 1e6))
	case n >= 1e11 && n < 1e14:
		return time.UnixMicro(int64(n * 1e3))
	}
	return time.Time{}
}

// Lateness returns how long ago a due job was due. Users choose due times, and
// some choose 1970 to mean "at once", so an absurd one counts as 0.
func Lateness(now time.Time, due float64) time.Duration {
	age, _ := Age(now, Epoch(due))
	return age
}
