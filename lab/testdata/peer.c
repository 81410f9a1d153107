// Plain loops to measure locktrial against.
// usage: peer hold|try|fsync FILE SECONDS
//   hold   keeps an fcntl lock
//   try    waits until FILE is locked, then prints how many tries a second were refused
//   fsync  appends 4 KiB and syncs, then prints the median of the sync call in nanoseconds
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

static void try_loop(int fd, double seconds)
{
	struct flock lock;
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

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: peer hold|try|fsync FILE SECONDS");
	int fd = open(argv[2], O_RDWR | O_CREAT, 0666);
	if (fd < 0)
		err(1, "%s", argv[2]);
	double seconds = atof(argv[3]);
	if (strcmp(argv[1], "try") == 0)
		try_loop(fd, seconds);
	else if (strcmp(argv[1], "fsync") == 0)
		fsync_loop(fd, seconds);
	else if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
		err(1, "F_SETLK");
	else
		sleep(seconds);
	return 0;
}
