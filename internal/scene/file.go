package scene

import (
	"fmt"

	"golang.org/x/sys/unix"

	"locktrial/internal/call"
	"locktrial/internal/plain"
)

// File is a file that a process has open.
type File struct {
	Process *Process
	Name    string
	Handle  call.Handle
	api     call.API
}

// TryOpen opens a file and leaves the result to the script.
func (p *Process) TryOpen(name string, flags call.OpenFlags, mode uint32) (*File, Call) {
	file := &File{Process: p, Name: name, Handle: p.NewHandle(), api: p.scene.API}
	return file, p.Do(call.Request{Op: call.Open, File: file.Handle, Path: name, Flags: flags, Mode: mode})
}

// Create makes a new file.
func (p *Process) Create(name string, flags call.OpenFlags) *File {
	file, opened := p.TryOpen(name, flags|call.Create, 0)
	opened.OK()
	return file
}

// Open opens a file that another process has made. It never creates it, which could give two files.
func (p *Process) Open(name string, flags call.OpenFlags) (file *File) {
	var opened Call
	patience := p.scene.Limits.Patience
	if !p.scene.Poll(patience, func() bool {
		file, opened = p.TryOpen(name, flags, 0)
		return !opened.Is(unix.ENOENT)
	}) {
		p.scene.Inconclusive(fmt.Sprintf("%s did not see a new file within %s", p.Host, plain.Duration(patience)))
	}
	opened.OK()
	return file
}

// OnPath makes a call that takes just a path.
func (p *Process) OnPath(op call.Op, path string) Call { return p.Do(call.Request{Op: op, Path: path}) }

// Rename renames a file or a directory.
func (p *Process) Rename(from, to string) Call {
	return p.Do(call.Request{Op: call.Rename, Path: from, To: to})
}

// FreshStat asks the server about a path.
func (p *Process) FreshStat(path string) Call {
	return p.Do(call.Request{Op: call.Stat, Path: path, Fresh: true})
}

// Do makes a call on the file.
func (f *File) Do(request call.Request) Call {
	request.File = f.Handle
	return f.Process.Do(request)
}

// Using returns the same descriptor, locked through another API.
func (f *File) Using(api call.API) *File {
	other := *f
	other.api = api
	return &other
}

// Dup returns a second descriptor for the same open file.
func (f *File) Dup() *File {
	other := *f
	other.Handle = f.Process.NewHandle()
	other.Do(call.Request{Op: call.Dup, Source: f.Handle}).OK()
	return &other
}

// Close closes the descriptor.
func (f *File) Close() { f.Do(call.Request{Op: call.Close}).OK() }

// Write writes at an offset.
func (f *File) Write(data []byte, offset int64) {
	f.Do(call.Request{Op: call.Write, Data: data, Offset: offset}).OK()
}

// Sync calls fsync.
func (f *File) Sync() { f.Do(call.Request{Op: call.Fsync}).OK() }

// Read reads at an offset.
func (f *File) Read(offset int64, size int) Call {
	return f.Do(call.Request{Op: call.Read, Offset: offset, Size: int64(size)})
}
