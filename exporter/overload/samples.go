package overload

import (
	"math"
	"math/bits"
	"time"
)

const (
	// Each doubling of latency has 1<<stepBits buckets, so a quantile is at most 3.2% too high.
	stepBits = 5
	// Latencies are counted in units of 1<<unitBits nanoseconds, about a microsecond.
	unitBits = 10
	// The last bucket takes all that lasts over about 19 hours.
	buckets = 32 << stepBits
)

// samples is a histogram of latencies. Its size is fixed, and adding to it takes constant time.
type samples struct {
	count, late int
	sum, most   time.Duration
	buckets     [buckets]uint32
}

func (s *samples) add(latency, target time.Duration) {
	s.count++
	s.sum += latency
	s.most = max(s.most, latency)
	if latency > target {
		s.late++
	}
	units := uint64(latency) >> unitBits
	shift := max(bits.Len64(units)-stepBits-1, 0)
	s.buckets[min(shift<<stepBits+int(units>>shift), buckets-1)]++
}

func (s *samples) reset() {
	if s.count > 0 {
		*s = samples{}
	}
}

// percentile returns the latency that p percent of the samples do not exceed; 0 if there are none.
func (s *samples) percentile(p int) time.Duration {
	left := rank(p, s.count)
	for i, n := range s.buckets[:buckets-1] {
		if left -= int(n); left <= 0 {
			shift := max(i>>stepBits-1, 0)
			return min(time.Duration(i-shift<<stepBits+1)<<(shift+unitBits), s.most)
		}
	}
	return s.most
}

// mean returns the mean latency in seconds. There must be a sample.
func (s *samples) mean() float64 { return s.sum.Seconds() / float64(s.count) }

// rank returns the position, from 1, of the pth percentile among n sorted
// samples. It rounds up: the 90th percentile of two samples is the greater.
func rank(p, n int) int { return (p*n + 99) / 100 }

// overATenth reports whether part of n is more than a tenth by two standard
// errors, and so unlikely to be chance.
func overATenth(part, n int) bool {
	return float64(part) > 0.1*float64(n)+2*math.Sqrt(0.1*0.9*float64(n))
}
