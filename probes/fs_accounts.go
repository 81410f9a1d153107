package probes

import (
	"fmt"

	"locktrial/internal/base/topic"
	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/scene"
)

var accountProbes = []probe{{
	Name: "fs.shared-ownership", BearsOn: topic.Accounts, Level: standard,
	Claim:   "a host can open for writing, lock and set the times of a file that another made",
	Calls:   "A creates a file under its umask. B opens it with O_RDWR, locks it and calls utimensat with explicit times.",
	Matters: "Every standby. Artemis announces a takeover by setting times, which only the file's owner may do.",
	Causes:  "The application's uid differs between the hosts, NFSv4 maps its name to nobody, or SMB is mounted without uid=. Running as root hides this: use --user.",
	Advice:  "Give the account the same uid and gid on every host. On NFSv4 use one idmapd domain, and on SMB mount with uid= and gid=.",
	Run: func(s *scene.Scene) {
		_, create := s.A().NewFile("file", call.Create)
		create.Mode = 0o666 &^ s.A().Umask()
		s.A().Must(create)
		var b *scene.File
		var opened scene.Call
		s.Poll(s.Limits.Release, func() bool { b, opened = s.B().TryOpen("file", 0); return !opened.Is(linux.ENOENT) })
		opened.Expect(!opened.Is(linux.EACCES, linux.EPERM), "ok", "a file that one host made could not be opened for writing on another")
		opened.OK()
		locked := b.TryLock(write, whole).Make()
		locked.Expect(!locked.Refused() && !locked.Is(linux.EPERM), "ok", "a file that one host made could not be locked on another")
		touched := s.B().OnPath(call.SetTimes, "file")
		touched.Expect(!touched.Is(linux.EACCES, linux.EPERM), "ok", "a host could not set the times of a file that another made")
		touched.OK()
		skipUnlessLocked(s, locked)
	},
}, {
	Name: "fs.private-directory", BearsOn: topic.Accounts, Level: standard, Placement: scene.OneHost,
	Claim:   "a new directory belongs to its maker, and keeps mode 700",
	Calls:   "Each host makes a directory with mode 700, and asks the server for its owner and mode.",
	Matters: "PostgreSQL, which does not start if its data directory has another owner or is open to others. Also ssh and GnuPG.",
	Causes:  "An NFS export with all_squash. SMB shows the owner and the mode that the mount options give.",
	Advice:  "On NFS, export without all_squash, or set anonuid to the account. On SMB, mount with uid= and dir_mode=0700. Test the real account with --user.",
	Run: func(s *scene.Scene) {
		const private = 0o700
		made := s.A().Must(call.Request{Op: call.Mkdir, Path: "dir", Mode: private}, call.Request{Op: call.Stat, Path: "dir", Fresh: true})[1]
		if s.A().UID() == 0 && made.Stat.UID != 0 {
			s.Skip(fmt.Sprintf("root's new directory belongs to uid %d, which says nothing about other accounts: test one with --user", made.Stat.UID))
		}
		made.Expect(made.Stat.UID == s.A().UID(), fmt.Sprint("uid ", s.A().UID()),
			fmt.Sprintf("a directory that uid %d made belongs to uid %d", s.A().UID(), made.Stat.UID))
		made.Expect(made.Stat.Mode == private, "mode 700", fmt.Sprintf("a directory that was made with mode 700 has mode %o", made.Stat.Mode))
	},
}, {
	Name: "fs.chmod", BearsOn: topic.Accounts, Level: standard, Placement: scene.OneHost,
	Claim:   "the maker of a file may change its mode",
	Calls:   "Each host makes a file and calls fchmod, which must succeed. The new mode need not stay: git copes with that.",
	Matters: "git init and git clone, install(1), cp -p, and programs that protect a new key or database.",
	Causes:  "The file does not belong to its maker, as on SMB without uid=. Running as root hides this: use --user.",
	Advice:  "On SMB, mount with uid= and gid= of the application's account.",
	Run: func(s *scene.Scene) {
		changed := s.A().Create("file", 0).Do(call.Request{Op: call.Chmod, Mode: 0o744})
		changed.Expect(!changed.Is(linux.EPERM, linux.EACCES), "ok", "the maker of a file could not change its mode")
		changed.OK()
	},
}, {
	Name: "fs.read-only-create", BearsOn: topic.Accounts, Level: standard, Placement: scene.OneHost,
	Claim:   "a file that is created with mode 444 takes its creator's writes",
	Calls:   "Each host creates a file with that mode, and writes, syncs and closes it through the same descriptor.",
	Matters: "git, which makes every object in this way, and cp or tar of a read-only file.",
	Causes:  "An NFSv3 export of a FUSE filesystem, which checks the mode again at each write. Running as root hides this: use --user.",
	Advice:  "Export the filesystem beneath, or let the FUSE daemon admit a file's owner, as mergerfs's nfsopenhack does.",
	Run: func(s *scene.Scene) {
		s.ReopenNewFiles = false // the mode forbids a second open for writing
		file, create := s.A().NewFile("object", call.Create)
		create.Mode = 0o444
		s.A().Must(create)
		made := s.A().Chain(file.Writing(version(1, 64), 0), file.Request(call.Fsync), file.Request(call.Close))
		last := made[len(made)-1]
		last.Expect(!last.Is(linux.EACCES, linux.EPERM), "ok", "a file that was created with mode 444 refused its creator's write")
		last.OK()
	},
}}
