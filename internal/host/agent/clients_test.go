package agent

import (
	"net/netip"
	"strings"
	"testing"

	"locktrial/internal/protocol"
)

func TestAClientsSettingsAreReadWithoutItsSecrets(t *testing.T) {
	const volfile = `volume v-client-0
    type protocol/client
    option password 5e0b
    option strict-locks off
end-volume

volume v-md-cache
    type performance/md-cache
end-volume

volume v-utime
    type features/utime
end-volume
`
	args := []string{"--attribute-timeout=0", "--process-name", "fuse", "--volfile-server=filer", "/mnt/store"}
	const params = "mfspassword: (defined)\nmfsattrcacheto: 1.000\nmfsnoposixlocks: (defined)\nmfsnobsdlocks: (not defined)\nworking_keep_cache_mode: AUTO\n"
	for want, got := range map[string][]string{
		"attribute-timeout=0 performance.write-behind=off performance.open-behind=off performance.quick-read=off performance.stat-prefetch=on " +
			"performance.io-cache=off performance.read-ahead=off performance.nl-cache=off features.ctime=on client.strict-locks=off": glusterOptions(args, volfile),
		"attribute-timeout=0": glusterOptions(args, ""),
		"mfsattrcacheto=1.000 mfsnoposixlocks mfscachemode=AUTO": mooseOptions(params),
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestAnSMBPortIsRecordedOnlyIfItIsCertainAndUnusual(t *testing.T) {
	for _, test := range []struct {
		ports []uint16
		want  string
	}{{[]uint16{4450, 2049, 4450}, "port=4450"}, {[]uint16{445}, ""}, {[]uint16{445, 4450}, ""}, {nil, ""}} {
		var open []protocol.Connection
		for _, port := range test.ports {
			open = append(open, protocol.Connection{Server: netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port)})
		}
		if got := strings.Join(smbPort(open), ","); got != test.want {
			t.Errorf("%v: got %q", test.ports, got)
		}
	}
}

func TestABeeGFSMountGetsOnlyTheSettingsThatAreSurelyItsOwn(t *testing.T) {
	configs := []string{
		"cfgFile = /etc/a.conf\ntuneRemoteFSync = 1\ntuneUseGlobalFileLocks = 0\n",
		"cfgFile = /etc/b.conf\ntuneRemoteFSync = 1\ntuneUseGlobalFileLocks = 1\n",
	}
	for file, want := range map[string]string{"/etc/a.conf": "tuneUseGlobalFileLocks=0 tuneRemoteFSync=1", "": "tuneRemoteFSync=1", "/etc/c.conf": ""} {
		if got := strings.Join(beeOptions(configs, file), " "); got != want {
			t.Errorf("%q: got %q", file, got)
		}
	}
}
