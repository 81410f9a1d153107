//go:build lab

package defects_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"locktrial/internal/report"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/lab/harness"
	"locktrial/results"
)

var seeds = flag.Int("seeds", 1, "how many seeds the generated programs get for each defect")

// flaws has the harm that each flaw does.
var flaws = map[sharedfs.Flaw]results.Harm{
	sharedfs.InterruptFreesHolder:   results.TwoHolders,
	sharedfs.WriterPassesReader:     results.TwoHolders,
	sharedfs.AllWaitersWin:          results.TwoHolders,
	sharedfs.InterruptedWaiterStays: results.StuckLock,
	sharedfs.OnlyOneReaderWakes:     results.StuckLock,
	sharedfs.TryQueuesBehindWriter:  results.BlockedTry,
	sharedfs.ReadLockSpreads:        results.TwoHolders,
	sharedfs.LoserReplacesFile:      results.TwoHolders,
	sharedfs.ZerosAreSkipped:        results.WrongData,
	sharedfs.DowngradeFrees:         results.TwoHolders,
	sharedfs.RefusedUpgradeFrees:    results.TwoHolders,
	sharedfs.SplitLosesTail:         results.TwoHolders,
	sharedfs.UnlockFreesOtherFiles:  results.TwoHolders,
	sharedfs.ThirdReaderForgotten:   results.TwoHolders,
	sharedfs.TruncateFreesLocks:     results.TwoHolders,
	sharedfs.ChmodFreesLocks:        results.TwoHolders,
	sharedfs.FarRangesDoNotConflict: results.TwoHolders,
	sharedfs.PageWrittenBack:        results.WrongData,
	sharedfs.UnlockedWriteHidden:    results.WrongData,
	sharedfs.HoleHasOldBytes:        results.WrongData,
	sharedfs.ShrinkRoundsUp:         results.WrongData,
	sharedfs.LargeWriteLosesTail:    results.WrongData,
	sharedfs.AppendsAtOwnSize:       results.WrongData,
	sharedfs.OverwrittenReadStale:   results.WrongData,
	sharedfs.SymlinkHasGap:          results.TwoWinners,
	sharedfs.RenameOfMissingWins:    results.TwoWinners,
}

// alwaysFound has the flaws that a default run of an earlier release let pass.
var alwaysFound = []sharedfs.Flaw{
	sharedfs.InterruptFreesHolder, sharedfs.WriterPassesReader, sharedfs.SymlinkHasGap, sharedfs.PageWrittenBack, sharedfs.UnlockedWriteHidden,
}

// misses returns with how many seeds generated programs alone do not find a defect. The script of the first seed's shortest program must show it again.
func misses(t *testing.T, defects sharedfs.Defects, harms ...results.Harm) (missed int) {
	t.Helper()
	for seed := 1; seed <= *seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			share, saved := sharedfs.New(t), filepath.Join(t.TempDir(), "run.json")
			share.Break(defects)
			runOn(t, share, saved, "run", "--only", "*.generated", "--seed", fmt.Sprint(seed), "-v")
			run, err := report.Load(saved)
			if err != nil {
				t.Fatal(err)
			}
			found := slices.DeleteFunc(slices.Clone(run.Probes), func(p results.Probe) bool {
				return len(p.Departures) == 0 || !slices.Contains(harms, p.Departures[0].Harm)
			})
			if len(found) == 0 {
				missed++
				t.Logf("no generated program found %s", harms)
			} else if seed == 1 {
				shortest := slices.MinFunc(found, func(a, b results.Probe) int { return len(a.Departures[0].Calls) - len(b.Departures[0].Calls) })
				t.Run("script", func(t *testing.T) { expectFromScript(t, share, script(t, run, shortest.ID), 1, "FAIL") })
			}
		})
	}
	return missed
}

func TestGeneratedProgramsFindFlawsThatNoProbeKnows(t *testing.T) {
	harness.OnlyInFull(t)
	tried, missed := 0, 0
	for flaw, harm := range flaws {
		t.Run(string(flaw), func(t *testing.T) {
			if n := misses(t, sharedfs.Defects{Flaw: flaw}, harm); !slices.Contains(alwaysFound, flaw) {
				tried, missed = tried+*seeds, missed+n
			} else if n > 0 {
				t.Errorf("missed with %d seeds", n)
			}
		})
	}
	if 10*missed > tried {
		t.Errorf("missed %d of %d, and nine in ten must be found", missed, tried)
	}
}

func TestGeneratedProgramsFindTheDefectsOfTheRaces(t *testing.T) {
	harness.OnlyInFull(t)
	for name, d := range defects {
		if !d.stuck && d.ForgetBeyondFiles+d.ForgetBeyondRanges == 0 {
			t.Run(name, func(t *testing.T) {
				if n := misses(t, d.Defects, results.TwoHolders, results.TwoWinners, results.WrongData); n > 0 {
					t.Errorf("missed with %d seeds", n)
				}
			})
		}
	}
}

func TestGeneratedProgramsPassOnStorageThatIsSound(t *testing.T) {
	for name, defects := range map[string]sharedfs.Defects{"like a local disk": {}, "with every liberty": {Liberties: true}} {
		for seed := 1; seed <= *seeds; seed++ {
			t.Run(fmt.Sprint(name, ", seed ", seed), func(t *testing.T) {
				if status, _ := locktrial(t, defects, "run", "--only", "*.generated,*.model", "--strict", "--seed", fmt.Sprint(seed)); status != 0 {
					t.Errorf("got the exit status %d", status)
				}
			})
		}
	}
}
