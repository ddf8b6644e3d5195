/*
 * calls [MORE [NAME]]: takes 100 page faults from 0x200000000000 on, and MORE further ones in
 *lex(), as a thread called NAME.
 *
 *	main > parse			10
 *	main > parse > lex		30
 *	main > eval > apply > eval > add	20
 *	main > descend, five deep	 5
 *	main > host > poke, inlined	15
 *	main > a long C++ name		20
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "spin.h"

#define FIRST_PAGE ((char *)0x200000000000)
#define PAGE_SIZE 4096L
#define TOUCH(pages)                                \
	for (long page = 0; page < (pages); page++) \
	*(volatile char *)(next_page += PAGE_SIZE) = 1

static char *next_page = FIRST_PAGE - PAGE_SIZE;

NAMED static void lex(long pages)
{
	TOUCH(pages); /* the line of lex */
}

NAMED static void parse(long more)
{
	TOUCH(10);
	lex(30 + more);
}

NAMED static void add(void)
{
	TOUCH(20);
}

static void apply(void);

NAMED static void eval(int nested)
{
	if (nested)
		add();
	else
		apply();
}

NAMED static void apply(void)
{
	eval(1);
}

NAMED static void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		TOUCH(5);
}

__attribute__((always_inline)) static inline void poke(void)
{
	TOUCH(15);
}

NAMED static void host(void)
{
	poke();
}

/* Demangles to storage::engine::Table<...>::insert. */
void insert(void) __asm__(
	"_ZN7storage6engine5TableINS0_15VeryLongKeyTypeENS0_17VeryLongValueTypeEE6insertEv");

NAMED void insert(void)
{
	TOUCH(20);
}

int main(int argc, char **argv)
{
	long more = argc > 1 ? strtol(argv[1], NULL, 10) : 0, size = (100 + more) * PAGE_SIZE;

	if (argc > 2)
		prctl(PR_SET_NAME, argv[2]);
	if (mmap(FIRST_PAGE, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) == MAP_FAILED)
		return 1;
	madvise(FIRST_PAGE, size, MADV_NOHUGEPAGE);
	parse(more);
	eval(0);
	descend(5);
	host();
	insert();
	return 0;
}
