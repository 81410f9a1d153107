package live

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"locktrial/bpf"
	"locktrial/internal/host/tracing"
	"locktrial/results"
)

// record is one thing to show: as JSON by its fields, or as text.
type record interface{ text() string }

type heading struct {
	Event string    `json:"event"`
	Time  time.Time `json:"time"` // when it began
}

type process struct {
	PID  int    `json:"pid"`
	Name string `json:"process"`
}

type callRecord struct {
	heading
	process
	Call    string `json:"call"`
	File    string `json:"file"`
	Inode   uint64 `json:"inode,omitempty"`
	Command string `json:"command,omitempty"`
	Lock    *lock  `json:"lock,omitempty"`
	// Found is a query's answer.
	Found *lock `json:"found,omitempty"`
	// Result is "ok" or an errno's name, and empty while the call is blocked.
	Result   string        `json:"result,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	// Earlier marks a call that began before tracing did, at some unknown time.
	Earlier bool `json:"began_earlier,omitempty"`
}

type lock struct {
	Type   string `json:"type"`
	Whence string `json:"whence,omitempty"` // absent for SEEK_SET
	Start  int64  `json:"start"`
	Length int64  `json:"length"`
	PID    int32  `json:"pid,omitempty"`
}

type rpcRecord struct {
	heading
	process
	results.RPC
}

type lostLockRecord struct {
	heading
	File  string `json:"file,omitempty"` // known if a traced call named it
	Inode uint64 `json:"inode"`
}

type lostEventsRecord struct {
	heading
	Count uint64 `json:"count"`
}

type summaryRecord struct {
	heading
	Duration time.Duration `json:"duration_ns"`
	results.Trace
	Blocked []callRecord `json:"blocked"`
}

// describe leaves Result and Found to the caller, as a blocked call has neither.
func describe(call bpf.Call, at heading) callRecord {
	described := callRecord{
		heading: at, process: process(call.Process),
		Call: call.Syscall, File: call.File, Inode: call.Inode, Duration: call.Duration,
	}
	switch call.Syscall {
	case "flock":
		described.Command = tracing.FlockOperation(call.Command)
	case "fcntl":
		described.Command, described.Lock = tracing.FcntlCommand(call.Command), describeLock(call.Lock)
	}
	return described
}

func describeReturned(call bpf.Call, at heading) callRecord {
	described := describe(call, at)
	described.Result = cmp.Or(call.Error, "ok")
	if call.Error == "" && strings.HasSuffix(described.Command, "GETLK") {
		described.Found = describeLock(call.Found)
	}
	return described
}

func describeOpen(open bpf.FileCall, file string, at heading) callRecord {
	described := callRecord{
		heading: at, process: process(open.Process), Call: "open", File: file,
		Command: tracing.OpenFlags(open.Flags | open.OpenFlags), Result: cmp.Or(open.Error, "ok"), Duration: open.Duration,
	}
	if open.Error == "" {
		described.Inode = open.Inode
	}
	return described
}

func describeLock(given unix.Flock_t) *lock {
	if given.Type == -1 {
		return nil
	}
	return &lock{
		Type:   nameOr(given.Type, "F_RDLCK", "F_WRLCK", "F_UNLCK"),
		Whence: nameOr(given.Whence, "", "SEEK_CUR", "SEEK_END"),
		Start:  given.Start, Length: given.Len, PID: given.Pid,
	}
}

// nameOr returns the name of a constant that counts from 0, or else its number.
func nameOr(value int16, names ...string) string {
	if value >= 0 && int(value) < len(names) {
		return names[value]
	}
	return strconv.Itoa(int(value))
}
