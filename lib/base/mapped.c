#include "lib/base/mapped.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t into_page(u64 place)
{
	return place % getpagesize();
}

/* trc maps no other file that can shrink. Any other SIGBUS keeps its usual effect. */
static void replace_lost_page(int number, siginfo_t *info, UNUSED void *context)
{
	char *page = (char *)info->si_addr - into_page((uintptr_t)info->si_addr);

	if (info->si_code != BUS_ADRERR ||
	    mmap(page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
		    MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void *mapped_open(int fd, u64 offset, size_t size, int flags)
{
	struct sigaction action = { .sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO };
	size_t slack = into_page(offset);
	char *start = mmap(NULL, slack + size, PROT_READ, MAP_PRIVATE | flags, fd, offset - slack);

	sigaction(SIGBUS, &action, NULL);
	return start == MAP_FAILED ? NULL : start + slack;
}

void mapped_close(void *bytes, size_t size)
{
	size_t slack = into_page((uintptr_t)bytes);

	munmap((char *)bytes - slack, slack + size);
}
