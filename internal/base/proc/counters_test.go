package proc

import "testing"

func TestLockRequestsAreThoseOfTheMount(t *testing.T) {
	const nfs = "device s:/a mounted on /mnt/a with fstype nfs4 statvers=1.1\n\tper-op statistics\n" +
		"\t        LOCK: 7 7 0 0 0 0 0 0 0\n\t       LOCKT: 90 90 0 0 0 0 0 0 0\n\n" +
		"device s:/b mounted on /mnt/b with fstype nfs statvers=1.1\n\tper-op statistics\n\t        NULL: 1 1 0 0 0 0 0 0 0\n"
	const smb = `Resources in use

1) \\Server\my share
SMBs: 40
Locks: 3 total 0 failed
2) \\server\my share2
Locks: 50 total 0 failed
3) \\server\my share` + "\tDISCONNECTED " + `
Locks: 4 total 1 failed
4) \\server\smb1
Locks: 9 HardLinks: 0 Symlinks: 0`
	for place, want := range map[string]int64{
		"/mnt/a": 7, "/mnt/b": 0, "/mnt/c": 0,
		"//server/my share": 7, "//server/my share/folder": 7, "//server/my": 0, "//server/smb1": 0,
	} {
		sent, counted := nfsLocks(nfs, place)
		if place[1] == '/' {
			sent, counted = smbLocks(smb, place)
		}
		if counted != (want > 0) || sent != want {
			t.Errorf("%s: got %d, %t", place, sent, counted)
		}
	}
}
