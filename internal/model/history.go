package model

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

const (
	// spanSeconds is the resolution of the history. Workers report no more often.
	spanSeconds = 10
	// historySpans make two hours.
	historySpans = 720
)

// A span is the work that arrived in spanSeconds.
type span struct {
	// Slots is the mean that would have run it all with no wait.
	Slots float64 `json:"slots"`
	// Batch is the part of it that came at one moment, in slot-seconds.
	Batch float64 `json:"batch,omitzero"`
	// Late is the work that started late, in slot-seconds.
	Late float64 `json:"late,omitzero"`
}

// A history holds the last spans that were observed, oldest first. It is the largest
// part of a model, so each number is kept in 16 bits, to within 0.4%.
type history []packedSpan

type packedSpan [3]uint16

func pack(s span) packedSpan {
	short := func(v float64) uint16 { return uint16((math.Float32bits(float32(min(max(v, 0), 1e30))) + 1<<15) >> 16) }
	return packedSpan{short(s.Slots), short(s.Batch), short(s.Late)}
}

func (p packedSpan) unpack() span {
	long := func(v uint16) float64 { return float64(math.Float32frombits(uint32(v) << 16)) }
	return span{long(p[0]), long(p[1]), long(p[2])}
}

func (h history) add(s span) history { return appendLast(h, pack(s), historySpans) }

// level returns a copy without a burst, whose spans are from one age to another, the
// newest being of age 0. They rise evenly from the base to where the burst left the
// load, which any pool can follow, and none is late.
func (h history) level(oldest, newest int, base float64) history {
	first, last := len(h)-1-oldest, len(h)-1-newest
	if last < 0 {
		return h
	}
	h = slices.Clone(h)
	rise := max(h[last].unpack().Slots-base, 0)
	for i := max(first, 0); i <= last; i++ {
		h[i] = pack(span{Slots: min(h[i].unpack().Slots, base+rise*float64(i-first)/float64(max(last-first, 1)))})
	}
	return h
}

// last returns the newest n spans, or all if there are fewer.
func (h history) last(n int) []span {
	spans := make([]span, 0, min(n, len(h)))
	for _, p := range h[max(len(h)-n, 0):] {
		spans = append(spans, p.unpack())
	}
	return spans
}

// MarshalText writes varints, since most of the numbers are 0.
func (h history) MarshalText() ([]byte, error) {
	raw := make([]byte, 0, 5*len(h))
	for _, p := range h {
		for _, v := range p {
			raw = binary.AppendUvarint(raw, uint64(v))
		}
	}
	return base64.StdEncoding.AppendEncode(nil, raw), nil
}

// UnmarshalText reads what MarshalText wrote.
func (h *history) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	for *h = nil; err == nil && len(raw) > 0; {
		var p packedSpan
		for i := range p {
			v, n := binary.Uvarint(raw)
			if n <= 0 || v > uint64(pack(span{Slots: math.Inf(1)})[0]) {
				return errors.New("a pool's history is damaged")
			}
			p[i], raw = uint16(v), raw[n:]
		}
		*h = append(*h, p)
	}
	return err
}
