package model

// competitionMemory is how long a share is believed after urgent jobs last waited.
const competitionMemory = 1800

// A competition learns how a group's slots are shared between urgent jobs and other
// work: patient backlogs, and queues that the target does not watch. Such work fills
// every free slot, but matters only if it keeps urgent jobs waiting.
type competition struct {
	// Ratio is the most slots that other work has held for each one of urgent jobs,
	// while those waited. Recent is the mean that it is taken from.
	Ratio  float64 `json:"ratio,omitzero"`
	Recent float64 `json:"recent,omitzero"`
	// Age is the time since they waited.
	Age float64 `json:"age,omitzero"`
}

// step takes the slots that are busy with each. waiting says that urgent jobs have
// waited for long enough that the workers' reports show it.
func (c competition) step(urgent, other float64, waiting bool, seconds float64) competition {
	if !waiting {
		if c.Age += seconds; c.Age > competitionMemory || c.Ratio == 0 {
			return competition{}
		}
		return c
	}
	ratio := other / max(urgent, 0.5)
	if c.Age > 0 || c.Ratio == 0 {
		c.Recent = ratio
	}
	c.Recent = approach(c.Recent, ratio, seconds, heartbeatSeconds)
	c.Ratio, c.Age = max(c.Ratio, c.Recent), 0
	return c
}

// slots returns how many must be left to the other work, which now holds so many,
// for urgent jobs to get theirs.
func (c competition) slots(urgent, other float64) float64 { return min(c.Ratio*urgent, other) }
