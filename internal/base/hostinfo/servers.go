package hostinfo

import (
	"net"
	"strings"

	"locktrial/internal/base/distinct"
	"locktrial/results"
)

// Servers returns the names and addresses that a mount gives for its servers. A cluster's shared disk has none.
func Servers(host results.Host) (servers []string) {
	source := strings.TrimPrefix(host.Source, "mfs#")
	listed, _, found := strings.Cut(source, ":/")
	if share, isSMB := strings.CutPrefix(source, "//"); isSMB {
		listed, _, _ = strings.Cut(share, "/")
	} else if monitors, has := host.Option("mon_addr"); has {
		listed = strings.ReplaceAll(monitors, "/", ",")
	} else if !found && GlusterFS(host) {
		listed, _, _ = strings.Cut(source, ":")
	} else if !found && !MooseFS(host) {
		listed = ""
	}
	connected, _ := host.Option("addr")
	for server := range strings.SplitSeq(listed+","+connected, ",") {
		if name, _, err := net.SplitHostPort(server); err == nil {
			server = name
		}
		if server = strings.Trim(server, "[]"); server != "" {
			servers = distinct.Append(servers, server)
		}
	}
	return servers
}

// ServerName returns the first of those, which is the one that the user typed, or "".
func ServerName(host results.Host) string { return append(Servers(host), "")[0] }
