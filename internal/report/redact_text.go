package report

import (
	"reflect"

	"locktrial/results"
)

// Redactor hides the names of some hosts and users in any value, as Redact does in runs.
type Redactor struct {
	aliases *aliases
	scrub   func(string) string
}

// NewRedactor learns the names to hide: the hosts', those in the command that reached them, and further users.
func NewRedactor(hosts []results.Host, command, users []string) Redactor {
	a := newAliases()
	a.learnHosts(hosts)
	a.learnCommand(command)
	for _, user := range users {
		if user != "root" {
			a.of(userName, user)
		}
	}
	return Redactor{a, a.scrubber()}
}

// Host returns a host's facts with aliases for its names.
func (r Redactor) Host(host results.Host) results.Host { return r.aliases.hide(host) }

// RedactAll redacts the strings of a value in place.
func RedactAll[T any](r Redactor, value *T) { scrubAll(reflect.ValueOf(value), r.scrub) }
