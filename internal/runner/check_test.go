package runner_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/internal/runner"
	"locktrial/internal/testkit/sharedfs"
	"locktrial/results"
)

func TestACheckBlamesOnlyTheOddHosts(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	hung, missing := share.Mount(), share.Mount()
	// The first host looks like the others, and so makes the directory.
	o := options(t, "fcntl.exclusive fs.close-to-open", share.MountWithLocalLocks(), share.Mount(), share.Mount(), hung, missing, missing, share.Mount())
	o.Targets[4].Path, o.Targets[5].Path, o.Dialer.Timeout = t.TempDir(), "/no/such/directory", 3*time.Second
	hung.Hang()
	defer hung.Resume()
	checked := runner.Check(t.Context(), o, 8, noSetting)
	if statusesOf(checked) != "[fail pass pass inconclusive fail fail pass]" || !checked.Complete || len(checked.Problems) > 0 {
		t.Errorf("got %+v, and the problems %q", checked.Check.Hosts, checked.Problems)
	}
	if probe := checked.Probe("fcntl.exclusive"); probe.Status != results.Fail || len(probe.Steps) == 0 {
		t.Errorf("the probe is %+v", probe)
	}
	for _, i := range []int{1, 4} {
		if left, err := os.ReadDir(o.Targets[i].Path); err != nil || len(left) > 0 {
			t.Errorf("%v was left, or %v", left, err)
		}
	}
}

func noSetting(results.Host) bool { return false }

func statusesOf(checked *results.Run) string {
	var got []results.Status
	for _, row := range checked.Check.Hosts {
		got = append(got, row.Status)
	}
	return fmt.Sprint(got)
}

func TestACheckBlamesNoSoundHost(t *testing.T) {
	t.Parallel()
	// A letter is a host: sound, with local locks, with no lock service, over its quota, or blind to new directories.
	for hosts, want := range map[string]string{
		"llss":  "[fail fail pass pass]",
		"lslss": "[fail pass fail pass pass]",
		"nnss":  "[fail fail pass pass]",
		"ns":    "[fail inconclusive]",
		"sn":    "[inconclusive fail]",
		"sqss":  "[pass inconclusive pass pass]",
		"qsss":  "[pass pass pass pass]", // the first partner makes no directory
		"bss":   "[inconclusive pass pass]",
	} {
		t.Run(hosts, func(t *testing.T) {
			t.Parallel()
			share := sharedfs.New(t)
			mounts := map[rune]*sharedfs.Mount{'s': share.A, 'n': share.B, 'q': share.Mount(), 'b': share.Mount()}
			mounts['n'].SetHook(failing(sharedfs.Lock, "", unix.ENOLCK))
			mounts['q'].SetHook(failing(sharedfs.Mkdir, "pair", unix.EDQUOT))
			mounts['b'].SetHook(failing(sharedfs.Lookup, ".locktrial-", unix.ENOENT))
			var chosen []*sharedfs.Mount
			for _, letter := range hosts {
				if letter == 'l' {
					mounts[letter] = share.MountWithLocalLocks()
				}
				chosen = append(chosen, mounts[letter])
			}
			checked := runner.Check(t.Context(), options(t, "fcntl.exclusive", chosen...), 8, noSetting)
			if left, _ := os.ReadDir(share.A.Dir); statusesOf(checked) != want || len(left) > 0 {
				t.Errorf("got %+v, and %v was left", checked.Check.Hosts, left)
			}
		})
	}
}

func TestAPartnerThatBreaksAfterItsPassIsTheOneThatFails(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	var met sync.Map
	// It is the first partner, so it meets two voters, then its own newcomer, and then one more.
	share.B.SetHook(func(r sharedfs.Request) error {
		if directory, _, inPair := strings.Cut(r.Path, "/fcntl.exclusive"); inPair {
			met.Store(directory, true)
		}
		pairs := 0
		for range met.Range {
			pairs++
		}
		if r.Op == sharedfs.Lock && pairs > 3 {
			return unix.ENOLCK
		}
		return nil
	})
	checked := runner.Check(t.Context(), options(t, "fcntl.exclusive", share.B, share.A, share.A, share.A, share.A), 8, noSetting)
	if statusesOf(checked) != "[fail pass pass pass pass]" {
		t.Errorf("got %+v", checked.Check.Hosts)
	}
}

func TestOneHostShowsWhetherFUSEPassesItsLocksOn(t *testing.T) {
	t.Parallel()
	share := sharedfs.New(t)
	for mount, kept := range map[*sharedfs.Mount]bool{share.A: false, share.MountWithLocalLocks(): true} {
		checked := runner.Check(t.Context(), options(t, "flock.exclusive fcntl.exclusive lockf.exclusive ofd.exclusive", mount), 1, noSetting)
		locks := checked.Check.Hosts[0].Locks
		if len(locks) != 4 || slices.ContainsFunc(locks, func(made results.LockCalls) bool { return made.KeptByKernel != kept || made.Error != "" }) {
			t.Errorf("want the kernel to keep them to be %t, got %+v", kept, locks)
		}
		if left, err := os.ReadDir(mount.Dir); err != nil || len(left) > 0 || (statusesOf(checked) == "[fail]") != kept {
			t.Errorf("got %s, and %v was left, or %v", statusesOf(checked), left, err)
		}
	}
}
