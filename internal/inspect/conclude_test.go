package inspect

import (
	"strings"
	"testing"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol/inspection"
	"locktrial/results"
)

// host returns a view of one lock file. Its mount is a type and then options.
func host(name, mount string, answer inspection.Answer, locks ...proc.Lock) inspection.View {
	words := strings.Fields(mount)
	view := inspection.View{
		Host:  results.Host{Name: name, Hostname: name, BootID: name, FSType: words[0], Options: words[1:]},
		Files: []inspection.File{{Name: "lock", Inode: 7, Query: answer}},
	}
	for _, lock := range locks {
		view.Uses = append(view.Uses, inspection.Use{File: "lock", Inode: 7, Role: inspection.Holds, Process: inspection.Process{PID: 100, Command: "java\x1b[2J"}, Lock: lock})
	}
	return view
}

func TestConclusions(t *testing.T) {
	write, read, flock := proc.Lock{API: proc.Fcntl, Mode: proc.Write, Start: 0, Length: 8}, proc.Lock{API: proc.Fcntl, Mode: proc.Read, Start: 0, Length: 8}, proc.Lock{API: proc.Flock, Mode: proc.Write}
	dead := inspection.View{Host: results.Host{Name: "c"}, Problem: "cannot connect"}
	container := host("pod", "nfs4", "", write)
	container.BootID, container.Uses[0].PID = "a", 1
	for _, test := range []struct {
		name  string
		views []inspection.View
		want  Conclusion
		says  string
	}{
		{"one holder", []inspection.View{host("a", "nfs4", inspection.Locked, write), host("b", "nfs4", inspection.Locked)}, Held, "on a holds"},
		{"two readers", []inspection.View{host("a", "nfs4", "", read), host("b", "nfs4", "", read)}, Held, ""},
		{"neighbouring ranges", []inspection.View{host("a", "nfs4", "", write), host("b", "nfs4", "", proc.Lock{API: proc.Fcntl, Mode: proc.Write, Start: 8, Length: 0})}, Held, ""},
		{"one lock from a host and its container", []inspection.View{host("a", "nfs4", "", write), container}, Held, ""},
		{"a flock that no query sees", []inspection.View{host("a", "gfs2", inspection.Unlocked, flock), host("b", "gfs2", inspection.Unlocked)}, Held, ""},
		{"a reader that lockd does not report", []inspection.View{host("a", "nfs", inspection.Locked, read), host("b", "nfs", inspection.Unlocked)}, Held, ""},
		{"one holder of a local lock", []inspection.View{host("a", "cifs nobrl", "", write)}, Unknown, "nobrl keeps"},
		{"a holder beside a host with local locks",
			[]inspection.View{host("a", "nfs", "", write), host("b", "nfs nolock", "")}, Unknown, "nolock keeps"},
		{"one pid on two hosts", []inspection.View{host("a", "nfs4", "", write), host("b", "nfs4", "", write), dead}, TwoHolders, "lost its lock"},
		{"a reader and a writer", []inspection.View{host("a", "ocfs2", "", read), host("b", "ocfs2", "", proc.Lock{API: proc.OFD, Mode: proc.Write, Start: 7, Length: 1})}, TwoHolders, "o2cb"},
		{"two families", []inspection.View{host("a", "gfs2", "", flock), host("b", "gfs2", "", write)}, TwoHolders, "do not exclude each other"},
		{"a dead host", []inspection.View{host("b", "nfs", inspection.Locked), dead}, HeldElsewhere, "until that host boots"},
		{"free", []inspection.View{host("a", "nfs4", inspection.Unlocked)}, Free, "knows of no lock"},
		{"free but for a flock", []inspection.View{host("a", "gfs2", inspection.Unlocked)}, Unknown, "flock locks of hosts"},
		{"free but for a reader", []inspection.View{host("a", "nfs", inspection.Unlocked)}, Unknown, "read locks of hosts"},
		{"no query", []inspection.View{host("a", "nfs4", "")}, Unknown, "QUERY"},
		{"a blind query", []inspection.View{host("a", "ocfs2", inspection.Unlocked)}, Unknown, "o2cb"},
		{"a lost lock", []inspection.View{host("a", "nfs4", inspection.Locked, write), host("b", "nfs4", inspection.Unlocked)}, Unknown, "to b it is free"},
		{"a holder and a silent host", []inspection.View{host("a", "nfs4", "", write), dead}, Unknown, "c: cannot connect"},
		{"free but for a silent host", []inspection.View{host("a", "nfs4", inspection.Unlocked), dead}, Unknown, ""},
	} {
		report := conclude(test.views, test.views[0].Files[0].Query != "", "QUERY")
		var text strings.Builder
		check(t, report.WriteText(&text))
		if report.Conclusion != test.want || !strings.Contains(text.String(), test.says) || len(report.Next) == 0 || strings.Contains(text.String(), "\x1b") {
			t.Errorf("%s: want %s and %q, got\n%s", test.name, test.want, test.says, &text)
		}
	}
}
