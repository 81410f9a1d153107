package inspect

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"locktrial/internal/plain"
	"locktrial/internal/proc"
)

// WriteText prints each host's sight, then the conclusion and the next steps.
func (r Report) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, sight := range r.Hosts {
		sight.write(&out)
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
	out.WriteString(plain.Line(fmt.Sprintf(format, args...)) + "\n")
}

func (s Sight) write(out *strings.Builder) {
	line(out, "%s  %s", s.Name, s.Path)
	if s.FSType != "" {
		line(out, "  mount    %s %s on %s, Linux %s", s.FSType, s.Source, s.MountPoint, s.Kernel)
		line(out, "  options  %s", strings.Join(s.Options, ","))
	}
	if s.Problem != "" {
		line(out, "  problem  %s", s.Problem)
	}
	for _, file := range s.Files {
		answer := ""
		if file.Query != "" {
			answer = ", F_GETLK says " + string(file.Query)
		}
		line(out, "  file     %s, inode %d%s", file.Name, file.Inode, answer)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, use := range s.Uses {
		file := use.File
		if use.Fate != "" {
			file += fmt.Sprintf(" (%s: it has inode %d)", strings.ToUpper(string(use.Fate)), use.Inode)
		}
		fmt.Fprintf(table, "  %-7s\t%s\t%s\t%s\t%s\t%s\n", use.Role, plain.Line(fmt.Sprint(use.Process)), plain.Line(use.User), use.State, lockText(use.Lock), plain.Line(file))
	}
	_ = table.Flush() // a Builder takes everything
	if len(s.Uses) == 0 && s.FSType != "" {
		line(out, "  no process here holds it or waits for it")
	}
	if len(s.Nearby) > 0 {
		line(out, "  nearby   also locked: %s", strings.Join(s.Nearby, ", "))
	}
	out.WriteString("\n")
}

func lockText(l proc.Lock) string {
	switch {
	case l.API == "":
		return "no lock"
	case l.Mode == "":
		return string(l.API)
	case l.Start == 0 && l.Length == 0:
		return fmt.Sprintf("%s %s, whole file", l.API, l.Mode)
	}
	return fmt.Sprintf("%s %s, %d+%d", l.API, l.Mode, l.Start, l.Length)
}
