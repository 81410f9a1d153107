package agent

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"

	"locktrial/internal/base/distinct"
	"locktrial/internal/base/hostinfo"
	"locktrial/internal/base/proc"
	"locktrial/internal/host/firewall"
	"locktrial/internal/protocol"
	"locktrial/results"
)

// describe adds to a mount's facts the settings that its client keeps out of the mount table.
func describe(mount *mountinfo.Info) *results.Host {
	host := proc.MountFacts(mount)
	switch {
	case hostinfo.GlusterFS(host):
		_, args := proc.GlusterClient(mount)
		host.Options = append(host.Options, glusterOptions(args, readOnMount(mount, ".meta/graphs/active/volfile"))...)
	case hostinfo.MooseFS(host):
		host.Options = append(host.Options, mooseOptions(readOnMount(mount, ".params"))...)
	case host.FSType == "beegfs":
		paths, _ := filepath.Glob("/proc/fs/beegfs/*/config") // the pattern is sound
		var configs []string
		for _, path := range paths {
			configs = append(configs, proc.Text(path))
		}
		file, _ := host.Option("cfgFile")
		host.Options = append(host.Options, beeOptions(configs, file)...)
	case hostinfo.SMB(host):
		connections, _ := firewall.Connections(mount) // without them the port is only missing from a mount line
		host.Options = append(host.Options, smbPort(connections.Open)...)
	}
	return &host
}

// smbPort returns the port option, which the SMB client does not show, if the connections to its server leave no doubt.
func smbPort(connections []protocol.Connection) []string {
	const smb, netBIOS, nfs = 445, 139, 2049
	var ports []uint16
	for _, connection := range connections {
		if port := connection.Server.Port(); port != nfs {
			ports = distinct.Append(ports, port)
		}
	}
	if len(ports) != 1 || ports[0] == smb || ports[0] == netBIOS {
		return nil
	}
	return []string{fmt.Sprint("port=", ports[0])}
}

// readOnMount reads one of a client's virtual files, or returns "", as it does without root. A child reads it, since the mount may hang.
func readOnMount(mount *mountinfo.Info, name string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	text, _ := proc.WithTimeout(ctx, time.Minute, exec.CommandContext(ctx, "cat", "--", filepath.Join(mount.Mountpoint, name)).Output)
	return string(text)
}

// glusterOptions gives the client's caches by the names of the mount options and of the volume options that set them.
func glusterOptions(args []string, volfile string) (options []string) {
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		if slices.Contains([]string{"attribute-timeout", "entry-timeout", "negative-timeout", "auto-invalidation", "direct-io-mode", "fopen-keep-cache", "kernel-writeback-cache"}, name) {
			options = append(options, strings.TrimPrefix(arg, "--"))
		}
	}
	if volfile == "" {
		return options
	}
	onOrOff := map[bool]string{true: "on", false: "off"}
	for _, cache := range [][2]string{
		{"write-behind", "write-behind"}, {"open-behind", "open-behind"}, {"quick-read", "quick-read"}, {"md-cache", "stat-prefetch"},
		{"io-cache", "io-cache"}, {"read-ahead", "read-ahead"}, {"nl-cache", "nl-cache"},
	} {
		options = append(options, "performance."+cache[1]+"="+onOrOff[strings.Contains(volfile, "type performance/"+cache[0]+"\n")])
	}
	return append(options, "features.ctime="+onOrOff[strings.Contains(volfile, "type features/utime\n")],
		"client.strict-locks="+onOrOff[strings.Contains(volfile, "option strict-locks on")])
}

func mooseOptions(params string) (options []string) {
	for _, name := range []string{"mfsattrcacheto", "mfsentrycacheto", "mfsdirentrycacheto", "mfsnegentrycacheto", "mfsnoposixlocks", "mfsnobsdlocks"} {
		if value := proc.Field(params, name); value == "(defined)" {
			options = append(options, name)
		} else if value != "" && value != "(not defined)" {
			options = append(options, name+"="+value)
		}
	}
	if mode := proc.Field(params, "working_keep_cache_mode"); mode != "" {
		options = append(options, "mfscachemode="+mode)
	}
	return options
}

// beeOptions gives the settings on which all of BeeGFS's clients with a mount's config file agree. Nothing else in
// /proc ties a client to its mount.
func beeOptions(configs []string, file string) (options []string) {
	for _, name := range []string{"tuneUseGlobalFileLocks", "tuneUseGlobalAppendLocks", "tuneRemoteFSync", "tuneFileCacheType"} {
		var values []string
		for _, config := range configs {
			if config = strings.ReplaceAll(config, " = ", ": "); file == "" || proc.Field(config, "cfgFile") == file {
				values = distinct.Append(values, proc.Field(config, name))
			}
		}
		if len(values) == 1 && values[0] != "" {
			options = append(options, name+"="+values[0])
		}
	}
	return options
}
