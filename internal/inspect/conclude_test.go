package inspect

import (
	"strings"
	"testing"

	"locktrial/internal/proc"
	"locktrial/results"
)

// host returns a sight of one lock file. Its mount is a type and then options.
func host(name, mount string, answer Answer, locks ...proc.Lock) Sight {
	words := strings.Fields(mount)
	sight := Sight{
		Host:  results.Host{Name: name, Hostname: name, BootID: name, FSType: words[0], Options: words[1:]},
		Files: []File{{"lock", 7, answer}},
	}
	for _, lock := range locks {
		sight.Uses = append(sight.Uses, Use{File: "lock", Inode: 7, Role: Holds, Process: Process{PID: 100, Command: "java\x1b[2J"}, Lock: lock})
	}
	return sight
}

func TestConclusions(t *testing.T) {
	write, read, flock := proc.Lock{API: proc.Fcntl, Mode: proc.Write, Start: 0, Length: 8}, proc.Lock{API: proc.Fcntl, Mode: proc.Read, Start: 0, Length: 8}, proc.Lock{API: proc.Flock, Mode: proc.Write}
	dead := Sight{Host: results.Host{Name: "c"}, Problem: "cannot connect"}
	container := host("pod", "nfs4", "", write)
	container.BootID, container.Uses[0].PID = "a", 1
	for _, test := range []struct {
		name   string
		sights []Sight
		want   Conclusion
		says   string
	}{
		{"one holder", []Sight{host("a", "nfs4", Locked, write), host("b", "nfs4", Locked)}, Held, "on a holds"},
		{"two readers", []Sight{host("a", "nfs4", "", read), host("b", "nfs4", "", read)}, Held, ""},
		{"neighbouring ranges", []Sight{host("a", "nfs4", "", write), host("b", "nfs4", "", proc.Lock{API: proc.Fcntl, Mode: proc.Write, Start: 8, Length: 0})}, Held, ""},
		{"one lock from a host and its container", []Sight{host("a", "nfs4", "", write), container}, Held, ""},
		{"a flock that no query sees", []Sight{host("a", "gfs2", Unlocked, flock), host("b", "gfs2", Unlocked)}, Held, ""},
		{"a reader that lockd does not report", []Sight{host("a", "nfs", Locked, read), host("b", "nfs", Unlocked)}, Held, ""},
		{"one holder of a local lock", []Sight{host("a", "cifs nobrl", "", write)}, Held, "which nobrl allows"},
		{"one pid on two hosts", []Sight{host("a", "nfs4", "", write), host("b", "nfs4", "", write), dead}, TwoHolders, "lost its lock"},
		{"a reader and a writer", []Sight{host("a", "ocfs2", "", read), host("b", "ocfs2", "", proc.Lock{API: proc.OFD, Mode: proc.Write, Start: 7, Length: 1})}, TwoHolders, "o2cb"},
		{"two families", []Sight{host("a", "gfs2", "", flock), host("b", "gfs2", "", write)}, TwoHolders, "do not exclude each other"},
		{"a dead host", []Sight{host("b", "nfs", Locked), dead}, HeldElsewhere, "until that host boots"},
		{"free", []Sight{host("a", "gfs2", Unlocked)}, Free, "flock locks of hosts that were not inspected"},
		{"no query", []Sight{host("a", "nfs4", "")}, Unknown, "QUERY"},
		{"a blind query", []Sight{host("a", "ocfs2", Unlocked)}, Unknown, "o2cb"},
		{"a lost lock", []Sight{host("a", "nfs4", Locked, write), host("b", "nfs4", Unlocked)}, Unknown, "to b it is free"},
		{"a holder and a silent host", []Sight{host("a", "nfs4", "", write), dead}, Unknown, "c: cannot connect"},
		{"free but for a silent host", []Sight{host("a", "nfs4", Unlocked), dead}, Unknown, ""},
	} {
		report := conclude(test.sights, test.sights[0].Files[0].Query != "", "QUERY")
		var text strings.Builder
		check(t, report.WriteText(&text))
		if report.Conclusion != test.want || !strings.Contains(text.String(), test.says) || len(report.Next) == 0 || strings.Contains(text.String(), "\x1b") {
			t.Errorf("%s: want %s and %q, got\n%s", test.name, test.want, test.says, &text)
		}
	}
}
