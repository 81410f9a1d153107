package learn

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/matrix"
)

func TestEveryRuleMakesAProfileThatLoads(t *testing.T) {
	seen := newBehaviour(directory{}, nil)
	seen.program = "a \"b\"\x1b\xff"
	for h := locks; h <= opensWithDataSync; h++ {
		if !slices.ContainsFunc(rules, func(r rule) bool { return slices.Contains(r.habits, h) }) {
			t.Errorf("habit %d has no rule", h)
		}
		for _, api := range []proc.API{proc.Flock, proc.Fcntl, proc.OFD} {
			seen.saw(h, api, "write(a\n[locking.b]\x00\xff)")
		}
	}
	seen.noRuleFor("io_uring", "io_uring_setup()")
	seen.leaveOpen(lostCalls, "\n[locking.c]")
	text, err := seen.profile("everything", time.Second)
	path := filepath.Join(t.TempDir(), "everything.toml")
	if err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		t.Fatal(err)
	}
	profiles, err := matrix.ReadProfiles(path)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if got := profiles[0].Rules; len(got) < len(rules) {
		t.Errorf("%d rules gave only %d", len(rules), len(got))
	}
}
