/* Calls libc's lockf for each line "COMMAND OFFSET LENGTH" of stdin, and prints errno, or 0. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int command_named(const char *name)
{
	if (strcmp(name, "try") == 0)
		return F_TLOCK;
	if (strcmp(name, "wait") == 0)
		return F_LOCK;
	if (strcmp(name, "unlock") == 0)
		return F_ULOCK;
	return F_TEST;
}

int main(int argc, char **argv)
{
	char name[16];
	long long offset, length;
	int fd = argc == 2 ? open(argv[1], O_RDWR) : -1;

	if (fd < 0)
		return 1;
	while (scanf("%15s %lld %lld", name, &offset, &length) == 3) {
		lseek(fd, offset, SEEK_SET);
		printf("%d\n", lockf(fd, command_named(name), length) == 0 ? 0 : errno);
		fflush(stdout);
	}
	return 0;
}
