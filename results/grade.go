package results

// Aspects lists the aspects, in the order in which reports show them.
func Aspects() []Aspect { return []Aspect{AspectLocking, AspectFailover, AspectLatency} }

// Grade returns the verdict on one aspect.
func (v Verdict) Grade(aspect Aspect) Grade {
	switch aspect {
	case AspectLocking:
		return v.Locking
	case AspectFailover:
		return v.Failover
	case AspectLatency:
		return v.Latency
	}
	return GradeUntested
}
