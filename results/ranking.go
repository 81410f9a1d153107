package results

import "slices"

// ranking orders statuses and grades from the best to the worst. What gave no answer is worse than any pass.
var ranking = []string{
	string(Pass), string(GradeAccepted), string(GradeConditional),
	string(Skipped), string(GradeUntested), string(Inconclusive), string(Fail),
}

// Compare is negative if a is better than b. Nothing at all, and n/a, come before a pass.
func Compare[T Status | Grade](a, b T) int {
	return slices.Index(ranking, string(a)) - slices.Index(ranking, string(b))
}

// Worst returns the worse of two statuses or grades.
func Worst[T Status | Grade](a, b T) T { return slices.MaxFunc([]T{a, b}, Compare) }

// Worse reports whether s is worse than other.
func (s Status) Worse(other Status) bool { return Compare(s, other) > 0 }

// Answered reports whether the status is a pass or a failure.
func (s Status) Answered() bool { return s == Pass || s == Fail }

// ExitStatus returns the exit status that stands for an answer: 0 for a pass, 1 for a failure, and otherwise 3.
func (s Status) ExitStatus() int {
	switch s {
	case Pass:
		return 0
	case Fail:
		return 1
	}
	return 3
}
