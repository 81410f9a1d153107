// Plain loops to measure locktrial against.
// usage: peer SECONDS FILE [OTHER]
// With one file, it appends 4 KiB and syncs, then prints the median of the sync call in nanoseconds.
// With two, it locks FILE, waits until another process has locked OTHER, then prints how many tries of that were refused a second.
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static int ascending(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;
	return (x > y) - (x < y);
}

// Both files are open before either is locked, so two processes start together. One that ran alone for a time would be faster.
static void try_loop(int own, int fd, double seconds)
{
	struct flock lock = {.l_type = F_WRLCK};
	if (fcntl(own, F_SETLK, &lock) != 0)
		err(1, "F_SETLK");
	do {
		usleep(10000);
		lock = (struct flock){.l_type = F_WRLCK};
		if (fcntl(fd, F_GETLK, &lock) != 0)
			err(1, "F_GETLK");
	} while (lock.l_type == F_UNLCK);
	lock = (struct flock){.l_type = F_WRLCK};
	long tries = 0;
	for (double end = now() + seconds; now() < end; tries++)
		if (fcntl(fd, F_SETLK, &lock) == 0)
			errx(1, "the lock was granted");
	printf("%f\n", tries / seconds);
	sleep(2); // the lock must outlast the other process's tries
}

static void fsync_loop(int fd, double seconds)
{
	static double took[1 << 20];
	static char block[4096];
	size_t count = 0;
	for (double end = now() + seconds; now() < end && count < sizeof took / sizeof *took; count++) {
		if (getrandom(block, sizeof block, 0) < 0 || pwrite(fd, block, sizeof block, count * sizeof block) < 0)
			err(1, "write");
		double began = now();
		if (fsync(fd) != 0)
			err(1, "fsync");
		took[count] = now() - began;
	}
	qsort(took, count, sizeof *took, ascending);
	printf("%f\n", took[count / 2] * 1e9);
}

static int create(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0666);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

int main(int argc, char **argv)
{
	if (argc == 3)
		fsync_loop(create(argv[2]), atof(argv[1]));
	else if (argc == 4)
		try_loop(create(argv[2]), create(argv[3]), atof(argv[1]));
	else
		errx(2, "usage: peer SECONDS FILE [OTHER]");
	return 0;
}
