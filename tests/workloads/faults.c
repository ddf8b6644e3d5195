/*
 * faults ROUNDS: each round takes one page fault on each of 1,000 pages from 0x200000000000.
 * Pages 0, 4, 8 and so on are written by store_page(); the other 750 are read by load_page().
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define FIRST_PAGE ((void *)0x200000000000)
#define PAGE_SIZE 4096L
#define PAGE_COUNT 1000

__attribute__((noinline)) static void store_page(volatile char *page)
{
	*page = 1;
}

__attribute__((noinline)) static char load_page(const volatile char *page)
{
	return *page;
}

__attribute__((noinline)) static void touch_pages(char *pages)
{
	for (long page = 0; page < PAGE_COUNT; page++) {
		if (page % 4 == 0)
			store_page(pages + page * PAGE_SIZE);
		else
			load_page(pages + page * PAGE_SIZE);
	}
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	while (rounds-- > 0) {
		char *pages = mmap(FIRST_PAGE, PAGE_COUNT * PAGE_SIZE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

		if (pages == MAP_FAILED) {
			perror("mmap");
			return 1;
		}
		madvise(pages, PAGE_COUNT * PAGE_SIZE, MADV_NOHUGEPAGE);
		touch_pages(pages);
	}
	return 0;
}
