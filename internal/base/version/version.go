// Package version says which build of locktrial this is.
package version

import "runtime/debug"

// release is set by the Makefile.
var release = "devel"

// String names the release and the commit that it was built from.
func String() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return release
	}
	commit, modified := "", ""
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = setting.Value[:min(12, len(setting.Value))]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			modified = ", modified"
		}
	}
	if commit == "" {
		return release
	}
	return release + " (commit " + commit + modified + ")"
}
