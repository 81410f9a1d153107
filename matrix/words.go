package matrix

import (
	"cmp"
	"strings"

	"locktrial/internal/ui"
	"locktrial/results"
)

// shortList is ui.List for what may be dozens of ids.
func shortList(items []string) string {
	const shown = 4
	if len(items) <= shown+1 {
		return ui.List(items)
	}
	return ui.Some(items, shown)
}

func orList(kinds []results.FaultKind) string {
	return strings.Replace(ui.List(kinds), " and ", " or ", 1)
}

func detailed(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + strings.TrimSuffix(detail, ".")
}

// sentence gives a clause its capital and its full stop. An id, an option or a host's name at its start stays as it is.
func sentence(clause string) string {
	first, _, _ := strings.Cut(clause, " ")
	if len(first) > 1 && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz,") == "" {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return strings.TrimSuffix(clause, ".") + "."
}

// faultInWords names a fault for those who do not know the flags.
func faultInWords(kind results.FaultKind) string {
	return cmp.Or(map[results.FaultKind]string{
		results.Partition:   "network cut",
		results.HostCrash:   "crash of the master's host",
		results.ServerCrash: "crash of the file server",
	}[kind], strings.ReplaceAll(string(kind), "-", " "))
}

func whose(author results.Author) string {
	return map[results.Author]string{
		results.ByVendor: "the vendor's", results.ByProfile: "this profile's own", results.ByOperator: "your",
	}[author]
}
