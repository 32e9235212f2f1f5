/* Loaded into a guest's kernel, which takes its time from this machine's monotonic
 * clock. It takes off the nanoseconds that the guest has spent paused, which the lab
 * keeps in the file that GUEST_PAUSED names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const int64_t second = 1000000000;
static const volatile int64_t *paused;
static int (*real_clock)(clockid_t, struct timespec *);

[[gnu::constructor]] static void attach(void)
{
	int fd = open(getenv("GUEST_PAUSED"), O_RDONLY);
	paused = mmap(NULL, sizeof *paused, PROT_READ, MAP_SHARED, fd, 0);
	real_clock = dlsym(RTLD_NEXT, "clock_gettime");
	if (paused == MAP_FAILED || !real_clock)
		abort();
	close(fd);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	if (clock != CLOCK_MONOTONIC)
		return real_clock(clock, now);
	int64_t offset;
	do { /* A pause may fall between the two readings. */
		offset = *paused;
		real_clock(clock, now);
	} while (offset != *paused);
	int64_t nanoseconds = now->tv_sec * second + now->tv_nsec - offset;
	*now = (struct timespec){nanoseconds / second, nanoseconds % second};
	return 0;
}
