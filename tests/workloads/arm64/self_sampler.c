/*
 * For arm64 only. Samples itself, and writes each sample's registers and stack beside the frames
 * that libgcc's unwinder finds. Every other sample is taken inside the signal handler.
 */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "self_sampler.h"

extern char *__libc_stack_end;
static volatile sig_atomic_t samples;

/* With no CFI, as in the vDSO. An emulator's own trampoline lies in no file. */
void restorer(void);
__asm__(".text; nop; restorer: mov x8, #139; svc #0");

/* Calls its argument, with a frame pointer and no CFI. */
void bare(void (*callee)(void));
__asm__(".text; .type bare, %function; bare: stp x29, x30, [sp, #-48]!; mov x29, sp; blr x0;"
	"ldp x29, x30, [sp], #48; ret; .size bare, . - bare");

static void handler(int number, siginfo_t *info, void *context)
{
	static struct self_sample sample;
	static ucontext_t here;
	ucontext_t *taken = context;

	(void)number;
	(void)info;
	sample.depth = backtrace((void **)sample.frames, SELF_SAMPLE_FRAMES);
	sample.in_handler = samples % 2;
	if (sample.in_handler) {
		getcontext(&here);
		taken = &here;
	}
	memcpy(sample.regs, taken->uc_mcontext.regs, sizeof(sample.regs));
	sample.stack_size = __libc_stack_end - (char *)taken->uc_mcontext.sp;
	write(STDOUT_FILENO, &sample, sizeof(sample));
	write(STDOUT_FILENO, (void *)taken->uc_mcontext.sp, sample.stack_size);
	samples++;
}

static int compare(const void *a, const void *b)
{
	char text[2][32];

	snprintf(text[0], sizeof(text[0]), "%g", *(const double *)a);
	snprintf(text[1], sizeof(text[1]), "%g", *(const double *)b);
	return strcmp(text[0], text[1]);
}

static void work(void)
{
	struct itimerval timer = { { 0, 2000 }, { 0, 2000 } };
	double numbers[50];

	setitimer(ITIMER_REAL, &timer, NULL);
	while (samples < SELF_SAMPLES) {
		for (int i = 0; i < 50; i++)
			numbers[i] = i * 7919 % 101 / 3.0;
		qsort(numbers, 50, sizeof(*numbers), compare);
	}
	_exit(0);
}

int main(void)
{
	enum { HAS_RESTORER = 0x04000000 };
	unsigned long action[] = { (long)handler, SA_SIGINFO | HAS_RESTORER, (long)restorer, 0 };
	void *first_use[1];

	/* Only its own frame pointer leads on from here, since bare() hides the stack pointer. */
	first_use[0] = __builtin_frame_address(0);
	backtrace(first_use, 1);
	syscall(SYS_rt_sigaction, SIGALRM, action, NULL, 8);
	bare(work);
	return 1;
}
