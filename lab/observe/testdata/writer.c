// Writes to files in the current directory, in each way that a program can.
// usage: writer ways          a file for each way, named after it
//        writer unlinks       makes a file, and deletes it through io_uring
//        writer syncs COUNT   prints the nanoseconds that it spends in COUNT writes and syncs, made 1 ms apart
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static _Alignas(4096) char block[4096];

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static int create(const char *name, int flags) { return must(open(name, O_RDWR | O_CREAT | flags, 0644), name); }

static void through_aio(int fd)
{
	aio_context_t context = 0;
	struct iocb request = {.aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = fd, .aio_buf = (long)block, .aio_nbytes = sizeof(block)};
	struct iocb *requests[] = {&request};
	struct io_event event;
	must(syscall(SYS_io_setup, 1, &context), "io_setup");
	must(syscall(SYS_io_submit, context, 1, requests), "io_submit");
	must(syscall(SYS_io_getevents, context, 1, 1, &event, NULL), "io_getevents");
}

static void through_io_uring(struct io_uring_sqe request)
{
	struct io_uring_params layout = {0};
	int ring = must(syscall(SYS_io_uring_setup, 1, &layout), "io_uring_setup");
	char *queue = mmap(NULL, layout.sq_off.array + sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
	*entry = request;
	*(unsigned *)(queue + layout.sq_off.tail) = 1;
	must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), "io_uring_enter");
}

static long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void time_syncs(int count)
{
	int fd = create("journal", 0);
	long spent = 0;
	for (long next = now(); count--;) {
		for (next += 1000000; now() < next;) {
		}
		long began = now();
		must(pwrite(fd, block, sizeof(block), 0), "pwrite");
		must(fdatasync(fd), "fdatasync");
		spent += now() - began;
	}
	printf("%ld\n", spent);
}

int main(int argc, char **argv)
{
	if (argc == 3) {
		time_syncs(atoi(argv[2]));
		return 0;
	}
	if (argc == 2 && !strcmp(argv[1], "unlinks")) {
		create("doomed", 0);
		through_io_uring((struct io_uring_sqe){.opcode = IORING_OP_UNLINKAT, .fd = AT_FDCWD, .addr = (long)"doomed"});
		return 0;
	}
	must(pwrite(create("pwrite", 0), block, 1, 0), "pwrite");
	must(writev(create("writev", 0), &(struct iovec){block, 1}, 1), "writev");
	must(ftruncate(create("ftruncate", 0), 1), "ftruncate");
	through_aio(create("aio", O_DIRECT));
	through_io_uring((struct io_uring_sqe){.opcode = IORING_OP_WRITE, .fd = create("io_uring", 0), .addr = (long)block, .len = sizeof(block)});
	return 0;
}
