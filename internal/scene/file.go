package scene

import (
	"fmt"

	"locktrial/internal/protocol/call"
	"locktrial/internal/protocol/linux"
	"locktrial/internal/ui"
)

// File is a file that a process has open.
type File struct {
	Process *Process
	Name    string
	Handle  call.Handle
	api     call.API
}

// NewFile returns a file that is not open yet, and the request that opens it, for a chain of calls.
func (p *Process) NewFile(name string, flags call.OpenFlags) (*File, call.Request) {
	file := &File{Process: p, Name: name, Handle: p.NewHandle(), api: p.scene.API}
	return file, call.Request{Op: call.Open, File: file.Handle, Path: name, Flags: flags}
}

// TryOpen opens a file and leaves the result to the script.
func (p *Process) TryOpen(name string, flags call.OpenFlags) (*File, Call) {
	file, open := p.NewFile(name, flags)
	return file, p.Do(open)
}

// Create makes a new file.
func (p *Process) Create(name string, flags call.OpenFlags) *File {
	file, opened := p.TryOpen(name, flags|call.Create)
	opened.OK()
	return file
}

// Open opens a file that another process has made. It never creates it, which could give two files.
func (p *Process) Open(name string, flags call.OpenFlags) *File {
	file, open := p.NewFile(name, flags)
	p.OpenAnd(open)
	return file
}

// OpenAnd makes a chain of calls that begins by opening another process's file, and returns the rest.
func (p *Process) OpenAnd(open call.Request, then ...call.Request) []Call {
	return p.onceSeen(func() []Call { return p.Chain(append([]call.Request{open}, then...)...) })
}

// Visit opens another process's file, makes one call on it and closes it, in one round trip.
func (p *Process) Visit(name string, request func(*File) call.Request) (made, closed Call) {
	file, open := p.NewFile(name, 0)
	calls := p.onceSeen(func() []Call {
		calls := p.DoAll(open, request(file), file.Request(call.Close))
		calls[0] = calls[0].Show()
		return calls
	})
	return calls[0].Show(), calls[1].Show()
}

// onceSeen repeats calls until the open that they begin with finds its file, and returns the rest.
func (p *Process) onceSeen(try func() []Call) []Call {
	var calls []Call
	limit := p.scene.Limits.Release
	if !p.scene.Poll(limit, func() bool { calls = try(); return !calls[0].Is(linux.ENOENT) }) {
		p.scene.Inconclusive(fmt.Sprintf("%s did not see a new file within %s", p.Host, ui.Duration(limit)))
	}
	calls[0].OK()
	return calls[1:]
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

// Request returns a call on the file that takes nothing else.
func (f *File) Request(op call.Op) call.Request { return call.Request{Op: op, File: f.Handle} }

// Writing returns a write to the file.
func (f *File) Writing(data []byte, offset int64) call.Request {
	return call.Request{Op: call.Write, File: f.Handle, Data: data, Offset: offset}
}

// Reading returns a read of the file.
func (f *File) Reading(offset int64, size int) call.Request {
	return call.Request{Op: call.Read, File: f.Handle, Offset: offset, Size: int64(size)}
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

// WriteSynced writes at an offset, and calls fsync.
func (f *File) WriteSynced(data []byte, offset int64) {
	f.Process.Must(f.Writing(data, offset), f.Request(call.Fsync))
}

// Read reads at an offset.
func (f *File) Read(offset int64, size int) Call { return f.Do(f.Reading(offset, size)) }
