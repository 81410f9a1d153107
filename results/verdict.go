package results

// Grade is the verdict on one aspect of an application.
type Grade string

// The grades. Untested is never a pass.
const (
	GradePass        Grade = "pass"
	GradeConditional Grade = "conditional"
	GradeFail        Grade = "fail"
	GradeUntested    Grade = "untested"
	GradeNA          Grade = "n/a"
	// GradeAccepted is for a failure that a team lives with. A run file has conditional in its place.
	GradeAccepted Grade = "accepted"
)

// Aspect is one of the three things that an application needs from its storage.
type Aspect string

// The aspects.
const (
	AspectLocking  Aspect = "locking"
	AspectFailover Aspect = "failover"
	AspectLatency  Aspect = "latency"
)

// Verdict says whether one application is safe on the storage.
type Verdict struct {
	Application string   `json:"application"`
	Locking     Grade    `json:"locking"`
	Failover    Grade    `json:"failover"`
	Latency     Grade    `json:"latency"`
	Reasons     []Reason `json:"reasons"`
	// TakesNoLock marks an application that no storage can keep to one host. At best it is conditional on fencing.
	TakesNoLock bool `json:"takes_no_lock,omitempty"`
	// Notes stand beside any grade: what the vendor does not support, for one.
	Notes []string `json:"notes,omitempty"`
}

// Reason is why an aspect did not simply pass. For a conditional grade, Text states the condition.
type Reason struct {
	Aspect Aspect `json:"aspect"`
	Grade  Grade  `json:"grade"`
	// Evidence is the id of the probe or benchmark behind it, if there is one.
	Evidence string `json:"evidence,omitempty"`
	Text     string `json:"text"`
	// Condition is the part of Text that says what must be so, for a conditional grade.
	Condition string `json:"condition,omitempty"`
}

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
