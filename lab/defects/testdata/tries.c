// Locks a file through one mount, tries it through another for 2 s, and prints the tries a second.
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
	if (argc != 3 || flock(open(argv[1], O_RDWR | O_CREAT, 0666), LOCK_EX) != 0)
		return 1;
	int contender = open(argv[2], O_RDWR);
	long tries = 0;
	double start = now();
	for (; now() - start < 2; tries++)
		if (contender < 0 || flock(contender, LOCK_EX | LOCK_NB) == 0)
			return 1;
	printf("%f\n", tries / (now() - start));
}
