package scene

import "time"

// Soak is how the scripts that last through a soak learn of its course.
type Soak interface {
	// Stop asks all of them to end, and Stopped reports whether that was asked.
	Stop()
	Stopped() bool
	// FaultSince reports whether a fault has been up at any moment since the time.
	FaultSince(time.Time) bool
}
