package watch

import "time"

// driftDivisor allows two clocks to drift apart by one part in so many. NTP slews each by up to one in 2,000: see adjtimex(2).
const driftDivisor = 1000

// offset bounds what must be added to a host's time to give the watch's. A message cannot arrive before it is sent,
// so each round trip gives a bound on either side, as in Cristian's algorithm.
type offset struct{ least, most time.Duration }

func (o offset) earliest(hostTime time.Duration) time.Duration { return hostTime + o.least }

func (o offset) latest(hostTime time.Duration) time.Duration { return hostTime + o.most }

func (o offset) width() time.Duration { return o.most - o.least }

func (o offset) widened(elapsed time.Duration) offset {
	return offset{o.least - elapsed/driftDivisor, o.most + elapsed/driftDivisor}
}

// roundTrip has two times on the watch's clock, and between them two on the host's.
type roundTrip struct{ sent, asked, answered, received time.Duration }

// clock keeps the narrowest offset that all round trips allow.
type clock struct {
	offset
	// at is when the last round trip ended, or 0.
	at time.Duration
}

// update returns an offset that holds for all times since the last round trip. If the host's clock has jumped, as
// when its VM was paused, it also says how far.
func (c *clock) update(trip roundTrip) (since offset, jump time.Duration) {
	measured := offset{trip.sent - trip.asked, trip.received - trip.answered}.widened(trip.received - trip.sent)
	if c.at == 0 {
		c.offset, c.at = measured, trip.received
		return measured, 0
	}
	elapsed := trip.received - c.at
	before := c.widened(elapsed)
	c.offset, c.at = offset{max(before.least, measured.least), min(before.most, measured.most)}, trip.received
	if c.width() >= 0 {
		return c.widened(elapsed), 0
	}
	jump, c.offset = -c.width(), measured
	return offset{min(before.least, measured.least), max(before.most, measured.most)}, jump
}
