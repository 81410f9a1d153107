// The tracer is one object, so that its groups of programs share maps. The loader picks the programs.
#include "kernel.h"
#include "shared.h"

#include "syscalls.h"
#include "requests.h"
#include "sunrpc.h"
#include "smb.h"
#include "lost_locks.h"
#include "file_call.h"
#include "files.h"

// The kernel keeps the helpers that read memory for programs with a GPL-compatible licence.
char licence[] SEC("license") = "Dual MIT/GPL";

// bpf2go declares only the types that a global names.
const enum histogram *const unused_histogram;
const struct request *const unused_request;
const struct lost_lock *const unused_lost_lock;
const enum source *const unused_source;
const enum pseudo_call *const unused_pseudo_call;
