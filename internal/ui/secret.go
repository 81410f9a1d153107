package ui

import (
	"regexp"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "REDACTED"

const (
	secretName = `[\w.-]*(?:pass|secret|token|key|credential|auth)[\w.-]*`
	shellWord  = `(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+`
)

var secretPatterns = sync.OnceValue(func() (p struct{ option, login, header, command *regexp.Regexp }) {
	p.option = regexp.MustCompile(`(?is)^(` + secretName + `=).+`)
	p.login = regexp.MustCompile(`([^\s/:@'"]+[:%])[^\s@]*[^\s/@]@`)
	p.header = regexp.MustCompile(`(?i)(authorization:\s*\w+\s+)[^\s'"]+`)
	// Names that hold "key" or "auth" are left alone here: ssh has many, and none takes a secret.
	name := `[\w.-]*(?:pass|passwd|password|passphrase|secret|token|[_-]key|_auth)`
	p.command = regexp.MustCompile(`(?i)(sshpass\s+(?:\S+\s+)*?-p\s*|\s-pw\s+|--` + name + `\s+|\b` + name + `=)` + shellWord)
	return p
})

// MaskOption masks the value of a mount option whose name suggests a secret.
func MaskOption(option string) string {
	return MaskSource(secretPatterns().option.ReplaceAllString(option, "${1}"+Mask))
}

// MaskSource masks the password in user:password@server.
func MaskSource(source string) string {
	scheme, rest, found := strings.Cut(source, "://")
	if !found {
		return secretPatterns().login.ReplaceAllString(source, "${1}"+Mask+"@")
	}
	return scheme + "://" + MaskSource(rest)
}

// MaskCommand masks the usual ways to put a secret on a command line. It is for text that is of no use unless it is
// shown, such as another program's message. A command that the user gave gets HarmlessParts.
func MaskCommand(command string) string {
	command = secretPatterns().header.ReplaceAllString(command, "${1}"+Mask)
	return MaskSource(secretPatterns().command.ReplaceAllString(command, "${1}"+Mask))
}
