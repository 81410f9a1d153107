package probes

import "slices"

// Edition numbers the catalogue. A run file records it, so that a report can tell a probe that was left
// out from one that did not exist yet.
const Edition = 4

// added has the names that each edition after the first added.
var added = map[int][]string{2: {
	"coherent-create", "fs.chmod", "fs.close-to-open-rapid", "fs.direct-sectors", "fs.hard-link", "fs.private-directory", "fs.prompt-list",
	"fs.rename-noreplace", "fs.rename-while-open", "fs.responsive", "fs.stable-creation-time",
	"fs.direct-durable-across-host-crash", "fs.direct-durable-across-server-crash",
	"held-through-soak", "fs.journal-through-soak", "race-held", "race-free", "race-hand-over", "race-many-files", "race-many-ranges",
	"fs.race-create", "fs.race-mkdir", "fs.race-link", "fs.race-rename-noreplace", "fs.race-rename-over",
	"takeover-after-freeze", "fenced-after-freeze", "fs.fenced-after-freeze", "kept-across-flap", "kept-across-loss", "fs.durable-across-loss",
	"takeover-after-long-partition", "fenced-after-long-partition", "fs.fenced-after-long-partition", "fs.durable-across-long-partition",
	"fs.writes-wait-in-long-partition", "kept-across-rolling-restart", "fs.stable-across-rolling-restart", "fs.durable-across-rolling-restart",
	"fs.direct-durable-across-rolling-restart",
}, 3: {"fs.loser-errno", NewFileShared, CoherentAfterStat}, 4: {
	"shared-freed-after-partition", "shared-freed-after-host-crash", "shared-freed-after-freeze", "shared-freed-after-long-partition",
	Generated, GeneratedFiles, "fs.read-only-create", "fs.rename-over-open", "fs.symlink-lock", "fs.rename-claims",
	"fs.rename-loser-reads", "fs.shared-mapping", "fs.atomic-append", "fs.notifies", "coherent-truncate",
}}

func since(name string) int {
	for edition, names := range added {
		if slices.Contains(names, name) {
			return edition
		}
	}
	return 1
}
