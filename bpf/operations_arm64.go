package bpf

// olderLayouts is empty, since arm64 has only the calls that take a directory's descriptor.
var olderLayouts map[uint32]layout
