package bpf

import (
	"strings"
	"testing"
)

// From Linux 6.1, cut short.
const latencyFormat = `name: rpc_stats_latency
ID: 1567
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;

	field:unsigned int task_id;	offset:8;	size:4;	signed:0;
	field:__data_loc char[] procname;	offset:28;	size:4;	signed:1;
	field:unsigned long rtt;	offset:40;	size:8;	signed:0;

print fmt: "task:%08x@%08x xid=0x%08x", REC->task_id
`

func TestFormatGivesOffsets(t *testing.T) {
	parsed, err := parseFormat(latencyFormat)
	if err != nil || parsed.id != 1567 {
		t.Fatalf("id %d, %v", parsed.id, err)
	}
	for _, c := range []struct {
		name    string
		size    int
		offset  uint16
		refusal string
	}{
		{"task_id", 4, 8, ""},
		{"procname", 4, 28, ""},
		{"rtt", 8, 40, ""},
		{"rtt", 4, 0, "has 8 bytes in this kernel, not 4"},
		{"client_id", 4, 0, "no field client_id"},
	} {
		offset, err := parsed.offset(c.name, c.size)
		if offset != c.offset || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %d, %v", c, offset, err)
		}
	}
}

func TestUnknownFormatIsRefused(t *testing.T) {
	for _, text := range []string{"", strings.Replace(latencyFormat, "1567", "x", 1), strings.Replace(latencyFormat, "offset:28", "at:28", 1)} {
		if _, err := parseFormat(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

// An offset that the loader left at 0 would make a program read the wrong field without complaint.
func TestHooksSetEveryOffset(t *testing.T) {
	spec, err := loadTracer()
	if err != nil {
		t.Fatal(err)
	}
	set := map[string]bool{}
	for _, group := range []Group{SunRPC, SMB, LostLocks} {
		for _, hook := range group.hooks() {
			if got := spec.Programs[hook.program].AttachTo; got != hook.system+"/"+hook.event {
				t.Errorf("%s is written for %s, and hooked to %s", hook.program, got, hook.event)
			}
			for name := range hook.fields {
				set[hook.event+"__"+name] = true
			}
		}
	}
	for name := range spec.Variables {
		if strings.Contains(name, "__") && !set[name] {
			t.Errorf("no hook sets %s", name)
		}
		delete(set, name)
	}
	for name := range set {
		t.Errorf("no program reads %s", name)
	}
}
