package scene

import (
	"testing"
	"time"

	"locktrial/results"
)

func TestTheFirstVerdictStandsWhenAnotherPartEndsSooner(t *testing.T) {
	interrupted := make(chan struct{})
	got := Play(t.Context(), Script{Run: func(s *Scene) {
		s.Together(func() {
			s.Together(func() { s.Skip("the first") }, func() {
				<-interrupted
				time.Sleep(10 * time.Millisecond)
			})
		}, func() {
			defer close(interrupted)
			s.Sleep(time.Minute)
		})
	}}, Setup{})
	if got.Status != results.Skipped || got.Summary != "the first" {
		t.Errorf("got %+v", got)
	}
}
