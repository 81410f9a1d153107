package ui

import (
	"os/exec"
	"testing"
	"time"
)

func TestLineDisarmsWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		"größe":        "größe",
		"\x1b[2Jgone":  `\x1b[2Jgone`,
		"a\nb\r":       `a\nb\r`,
		"\u202egpj":    `\u202egpj`,
		"\u009b31m":    `\u009b31m`,
		"bad \xff one": `bad \xff one`,
	} {
		if got := SafeLine(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestShellWordsSurviveARealShell(t *testing.T) {
	for _, word := range []string{"", "a b", "it's", `"$(echo x)"`, "`x`", "*", "~", "a\nb", "größe", "[::1]:/d", `\`} {
		got, err := exec.Command("sh", "-c", ShellQuote("printf", "%s|", word)).Output()
		if err != nil || string(got) != word+"|" {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0ns", 830400: "830µs", 999600: "1ms", 1244000: "1.24ms", 9500 * time.Millisecond: "9.5s",
		70 * time.Second: "70s", 6 * time.Minute: "6m", 200 * time.Second: "3m20s", time.Hour: "1h", -time.Second: "-1s",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%d) = %q, want %q", d, got, want)
		}
	}
}
