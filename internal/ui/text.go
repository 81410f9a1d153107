// Package ui prepares text for people: it escapes what came from users and hosts, masks secrets,
// writes lists and durations, adds hints to errors, and shows progress.
package ui

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// SafeLine makes text safe for one line of a terminal: control characters, line breaks, direction
// overrides and invalid bytes become Go escapes.
func SafeLine(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if invalid || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			quoted := strconv.QuoteToASCII(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// SafeLines is SafeLine, but keeps line breaks.
func SafeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = SafeLine(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}

// ShellQuote joins words into a POSIX shell command in which each stays one literal word.
func ShellQuote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, specialInShell) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func specialInShell(r rune) bool {
	return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@%_+=:,./-", r)
}
