/*
 * generator map|dump|late|none anon|memfd: a runtime that runs generated code as "first" for 100 ms
 * of CPU time, and then other code at the same address as "second" for 200 ms. It names them in a
 * perf map, in a jitdump, in a map written at exit (only "second"), or not at all. Prints its pid.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum { PAGE = 4096 };

extern const char __start_template[], __stop_template[];

NAMED __attribute__((section("template"))) static void count_down(long turns)
{
	while (turns--)
		__asm__ volatile("");
}

static void write_map(const void *code, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);

	dprintf(fd, "%lx %x %s\n", (unsigned long)code, PAGE, name);
	close(fd);
}

static int open_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);

	if (write(fd, header, sizeof(header)) < 0 ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		return -1;
	return fd;
}

static int write_dump(int fd, const void *code, const char *name)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	struct {
		uint32_t id, size;
		uint64_t time_ns;
		uint32_t pid, tid;
		uint64_t vma, addr, code_size, index;
		char name[8], code[PAGE];
	} load = { .size = sizeof(load),
		   .time_ns = now.tv_sec * 1000000000ULL + now.tv_nsec,
		   .vma = (uintptr_t)code,
		   .addr = (uintptr_t)code,
		   .code_size = PAGE };

	snprintf(load.name, sizeof(load.name), "%s", name);
	return write(fd, &load, sizeof(load)) < 0;
}

static void run(void *code, long ms)
{
	for (long end = thread_cpu_us() + ms * 1000; thread_cpu_us() < end;)
		((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
	static const char *const names[] = { "first", "second" };

	if (argc < 3)
		return 2;

	int memory = strcmp(argv[2], "memfd") == 0 ? memfd_create("code", 0) : -1;
	int dump = strcmp(argv[1], "dump") == 0 ? open_dump() : -1;
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  memory < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, memory, 0);

	if (code == MAP_FAILED || (memory >= 0 && ftruncate(memory, PAGE)))
		return 1;
	printf("%d\n", getpid());
	memcpy(code, __start_template, __stop_template - __start_template);
	__builtin___clear_cache(code, code + PAGE);
	for (int i = 0; i < 2; i++) {
		if (strcmp(argv[1], "map") == 0)
			write_map(code, names[i]);
		if (dump >= 0 && write_dump(dump, code, names[i]))
			return 1;
		run(code + ((const char *)count_down - __start_template), 100L * (i + 1));
	}
	if (strcmp(argv[1], "late") == 0)
		write_map(code, names[1]);
	return 0;
}
