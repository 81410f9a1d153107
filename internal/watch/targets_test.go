package watch

import (
	"testing"
	"time"

	"locktrial/internal/base/proc"
	"locktrial/internal/protocol/linux"
	"locktrial/results"
)

func TestWhatShowsThatTwoTargetsAreOneDirectory(t *testing.T) {
	on := func(kind, source string, inode uint64) store {
		return store{results.Host{FSType: kind, Source: source}, inode, proc.PlaceOfSource(source)}
	}
	for name, c := range map[string]struct {
		a, b store
		want bool
	}{
		"one export":                 {on("nfs", "nas:/a", 2), on("nfs", "nas:/a", 2), true},
		"the roots of two exports":   {on("nfs", "nas:/a", 2), on("nfs", "nas:/b", 2), false},
		"the roots of two servers":   {on("nfs", "nas:/a", 2), on("nfs", "other:/a", 2), false},
		"two names of one server":    {on("nfs", "nas:/a/w", 7001), on("nfs", "192.0.2.1:/a/w", 7001), true},
		"NFSv3 and NFSv4":            {on("nfs", "nas:/srv/w", 7001), on("nfs4", "nas:/w", 7001), true},
		"inode numbers made up":      {on("cifs", "//NAS/Store/w", 5), on("cifs", "//nas/store/w", 9), true},
		"two directories of a share": {on("cifs", "//nas/store/w", 5), on("cifs", "//nas/store/x", 5), false},
		"a source that says nothing": {on("fuse.s3fs", "s3fs", 1), on("fuse.s3fs", "s3fs", 1), false},
		"a shared disk":              {on("gfs2", "/dev/sdb", 7001), on("gfs2", "/dev/sdc", 7001), true},
	} {
		if got := c.a.isSameAs(c.b); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestCephsRefusalIsAnAnswerThatEndsTheLocks(t *testing.T) {
	for kind, twoHolders := range map[string]bool{"ceph": false, "nfs4": true} {
		r := newRecord(func(results.Event) {})
		old, standby := r.connect("a", 0), r.connect("b", 0)
		for now := reportInterval; now < 40*time.Second; now += reportInterval {
			r.addReport(old, story{holds: []held{{from: 1, until: 99}}}.report(now-reportInterval, now, 0), now, now)
			next := story{holds: []held{{from: 20, until: 99}}}
			r.addReport(standby, next.report(now-reportInterval, now, 0), now, now)
			err := map[bool]error{true: linux.ETIMEDOUT, false: linux.EACCES}[now < 25*time.Second]
			if now < 10*time.Second {
				err = nil
			}
			r.noteStatfs(old, results.Host{FSType: kind}, err, now)
			r.noteStatfs(standby, results.Host{FSType: kind}, nil, now)
			r.advance(now)
		}
		if r.finish(40 * time.Second); len(r.gaps) > 0 || (len(r.alarms) > 0) != twoHolders {
			t.Errorf("%s: got %q and %v", kind, r.gaps, r.alarms)
		}
	}
}
