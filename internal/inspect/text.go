package inspect

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"locktrial/internal/protocol/inspection"
	"locktrial/internal/ui"
)

// WriteText prints each host's view, then the conclusion and the next steps.
func (r Report) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, view := range r.Hosts {
		writeHost(view, &out)
	}
	headlines := map[Conclusion]string{Held: "HELD by a live process", Free: "FREE", TwoHolders: "TWO HOLDERS", HeldElsewhere: "HELD ELSEWHERE", Unknown: "UNKNOWN"}
	line(&out, "%s: %s.", headlines[r.Conclusion], r.Summary)
	for _, unseen := range r.Unseen {
		line(&out, "  not seen  %s", unseen)
	}
	for _, next := range r.Next {
		line(&out, "  next      %s", next)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func line(out *strings.Builder, format string, args ...any) {
	out.WriteString(ui.SafeLine(fmt.Sprintf(format, args...)) + "\n")
}

func writeHost(s inspection.View, out *strings.Builder) {
	line(out, "%s  %s", s.Name, s.Path)
	if s.FSType != "" {
		line(out, "  mount    %s %s on %s, Linux %s", s.FSType, s.Source, s.MountPoint, s.Kernel)
		line(out, "  options  %s", strings.Join(s.Options, ","))
	}
	if s.Problem != "" {
		line(out, "  problem  %s", s.Problem)
	}
	for _, file := range s.Files {
		facts := []string{file.Name, fmt.Sprint("inode ", file.Inode)}
		if file.Owner != "" {
			facts = append(facts, "owner "+file.Owner, "mode "+file.Mode)
		}
		if file.Query != "" {
			facts = append(facts, "F_GETLK says "+string(file.Query))
		}
		line(out, "  file     %s", strings.Join(facts, ", "))
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, use := range s.Uses {
		file := use.File
		if use.Removal != "" {
			file += fmt.Sprintf(" (%s: it has inode %d)", strings.ToUpper(string(use.Removal)), use.Inode)
		}
		fmt.Fprintf(table, "  %-7s\t%s\t%s\t%s\t%s\t%s\n", use.Role, ui.SafeLine(fmt.Sprint(use.Process)), ui.SafeLine(use.User), use.State, use.Describe(), ui.SafeLine(file))
	}
	_ = table.Flush() // a Builder takes everything
	var described []int
	for _, use := range s.Uses {
		if !slices.Contains(described, use.PID) {
			described = append(described, use.PID)
			writeProcess(use.Process, out)
		}
	}
	if len(s.Uses) == 0 && s.FSType != "" {
		line(out, "  no process here holds it or waits for it")
	}
	if len(s.Nearby) > 0 {
		line(out, "  nearby   also locked: %s", strings.Join(s.Nearby, ", "))
	}
	out.WriteString("\n")
}

// writeProcess tells one JVM from another.
func writeProcess(p inspection.Process, out *strings.Builder) {
	if p.Started.IsZero() {
		return
	}
	started := "started " + p.Started.Format(time.DateTime+" MST")
	if p.Service != "" {
		started += ", in " + p.Service
	}
	line(out, "  process  %d, %s", p.PID, started)
	// A JVM's class path fills the middle, and its main class and arguments come last.
	const head, tail = 80, 200
	if words := []rune(p.CommandLine); len(words) > head+tail {
		line(out, "           %s … %s", string(words[:head]), string(words[len(words)-tail:]))
	} else if len(words) > 0 {
		line(out, "           %s", p.CommandLine)
	}
}
