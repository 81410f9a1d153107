package matrix

import (
	"slices"
	"strconv"
	"strings"

	"locktrial/internal/base/hostinfo"
	"locktrial/internal/ui"
	"locktrial/results"
)

// The fixes that are mount options.
const (
	withLocks              = "unmount, mount again without nolock on every host, and run rpc.statd; or use NFSv4"
	withoutLocalLock       = "unmount, and mount again with local_lock=none on every host"
	withoutNobrl           = "mount without nobrl on every host; in Kubernetes, take it out of the mountOptions of the storage class and of the volume"
	withoutOplocks         = "mount with nolease on every host, or set oplocks = no on the share"
	withoutLocalflocks     = "mount without localflocks on every node"
	withHard               = "mount with hard, or raise timeo and retrans above the longest outage"
	withStrictCache        = "mount with cache=strict"
	withoutCache           = "have the application call fsync before it unlocks, or mount with cache=none"
	withoutNocto           = "mount without nocto"
	withAccount            = "mount with the uid= and gid= of the application's account"
	withPrivateDirectories = "mount with dir_mode=0700 and the uid= of the application's account"
	withoutNostrictsync    = "mount without nostrictsync"
	withoutGlusterCaches   = "turn off performance.write-behind, quick-read, stat-prefetch and open-behind, and features.ctime, with gluster volume set, " +
		"and mount with attribute-timeout=0, entry-timeout=0 and auto-invalidation=yes on every host"
	withPositiveLookups = "mount with lookupcache=positive on every host"
)

// remounts says how each of those changes a mount's options. lab/advice_test.go shows that it turns the failure into a pass,
// and for ksmbd and GlusterFS the tuned reference runs do.
var remounts = map[string]remount{
	withLocks:              {drop: []string{"nolock"}, add: []string{"local_lock=none"}},
	withoutLocalLock:       adding("local_lock=none"),
	withoutNobrl:           dropping("nobrl"),
	withoutOplocks:         adding("nolease"),
	withoutLocalflocks:     dropping("localflocks"),
	withHard:               {drop: []string{"soft", "softerr"}, add: []string{"hard"}},
	withStrictCache:        adding("cache=strict"),
	withoutCache:           adding("cache=none"),
	withoutNocto:           dropping("nocto"),
	withAccount:            {drop: []string{"noforceuid", "noforcegid"}, add: []string{"uid={uid}", "gid={gid}", "dir_mode=0700"}},
	withPrivateDirectories: adding("dir_mode=0700"),
	withoutNostrictsync:    dropping("nostrictsync"),
	withoutGlusterCaches:   adding("attribute-timeout=0", "entry-timeout=0", "auto-invalidation=yes"),
	withPositiveLookups:    adding("lookupcache=positive"),
}

type remount struct {
	// drop names options to take out. Those to add replace any of the same name.
	drop, add []string
}

func dropping(names ...string) remount { return remount{drop: names} }
func adding(options ...string) remount { return remount{add: options} }

func optionName(option string) string {
	name, _, _ := strings.Cut(option, "=")
	return name
}

// MountLine returns the mount command with all the options that mend the failures among the ids, or "" if none does.
func MountLine(run *results.Run, ids []string) string {
	var host *results.Host
	var options []string
	for _, id := range ids {
		probe := run.Probe(id)
		if probe == nil || probe.Status != results.Fail {
			continue
		}
		known, hosts := knownCause(failureOf(run, *probe))
		change, isOption := remounts[known.fix]
		if !isOption {
			continue
		}
		if host == nil {
			host = &run.Hosts[slices.IndexFunc(run.Hosts, func(h results.Host) bool { return h.Name == hosts[0] })]
			options = givenOptions(*host)
		}
		options = change.apply(options, *host)
	}
	if host == nil {
		return ""
	}
	if hostinfo.SMB(*host) && !slices.Contains(options, "guest") && !smb.with("sec=none", "sec=krb5", "sec=krb5i")(*host) {
		options = append(options, "credentials=/path/to/file") // the kernel never shows the password
	}
	return ui.ShellQuote("mount", "-t", strings.TrimPrefix(host.FSType, "fuse."), "-o", strings.Join(options, ","), host.Source, host.MountPoint)
}

// givenOptions returns the options of a mount that mount(8) would take again: not those that the kernel works out for itself.
func givenOptions(host results.Host) []string {
	derived := []string{"addr", "clientaddr", "mountaddr", "mountport", "mountvers", "hostdata", "user_id", "group_id", "default_permissions", "allow_other", "max_read"}
	return slices.DeleteFunc(slices.Clone(host.Options), func(option string) bool {
		ofTheVolume := hostinfo.GlusterFS(host) && strings.Contains(optionName(option), ".")
		return ofTheVolume || slices.Contains(derived, optionName(option)) || option == "port=0" || strings.HasSuffix(option, "="+ui.Mask)
	})
}

func (r remount) apply(options []string, host results.Host) []string {
	options = slices.DeleteFunc(options, func(option string) bool {
		return slices.Contains(r.drop, optionName(option)) || slices.ContainsFunc(r.add, func(added string) bool { return optionName(added) == optionName(option) })
	})
	for _, option := range r.add {
		options = append(options, strings.NewReplacer("{uid}", strconv.Itoa(host.UID), "{gid}", strconv.Itoa(host.GID)).Replace(option))
	}
	return options
}
