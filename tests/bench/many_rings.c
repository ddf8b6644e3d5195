/*
 * many_rings THREADS: feeds the recorder's pipeline from 128 simulated rings into a trace. Prints
 * millions of samples for each second of CPU time: of the drain threads, and of the worker.
 */
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "format/trace/writer.h"
#include "tests/unit/lib/simulated_rings.h"

enum { SAMPLES = 20000000, SAMPLES_PER_TURN = 400 * SIMULATED_CPUS, PLACES = 20000 };

static u64 cpu_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

/* What each CPU would take in 100 ms at 4 kHz, with the CPUs taking turns. */
static void fill(struct simulation *simulation, u64 *seed)
{
	for (u32 i = 0; i < SAMPLES_PER_TURN; i++) {
		*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;

		u64 ip = 0x400000 + (*seed >> 33) % PLACES * 4;

		while (!simulation_write(simulation, i * 37 % SIMULATED_CPUS, now_ns(), ip, 250000))
			usleep(1000);
	}
}

static struct error *run(struct simulation *simulation, struct sink *sink, size_t threads)
{
	u64 seed = 1, filling_ns = 0;

	TRY(simulation_start(simulation, 256 * KIB, sink,
			     &(struct pipeline_options){ .threads = threads }));
	decoder_add_mapping(simulation->decoder, &(struct mapped_file){ .pid = 1000,
									.start = 0x400000,
									.size = 4 * PLACES,
									.path = "/simulated",
									.executable = true });
	for (u64 written = 0; written < SAMPLES; written += SAMPLES_PER_TURN) {
		u64 start_ns = cpu_ns(CLOCK_THREAD_CPUTIME_ID);

		fill(simulation, &seed);
		filling_ns += cpu_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
		TRY(simulation_feed(simulation));
	}
	TRY(simulation_finish(simulation));

	double samples = (double)simulation->recording.events.items[0].counts.samples;
	u64 own_ns = cpu_ns(CLOCK_THREAD_CPUTIME_ID);

	printf("%.1f %.1f\n", samples * 1e3 / (double)(cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - own_ns),
	       samples * 1e3 / (double)(own_ns - filling_ns));
	return NULL;
}

int main(int argc, char **argv)
{
	AUTO_CLOSE int null = open("/dev/null", O_WRONLY);
	AUTO(trace_writer)
	struct trace_writer *writer =
		trace_writer_new(null, "/dev/null", TRACE_DEFAULT_LEVEL, NULL);
	AUTO_RELEASE(simulation) struct simulation simulation = { 0 };
	AUTO(error)
	struct error *error = run(&simulation, trace_writer_sink(writer),
				  argc > 1 ? strtoul(argv[1], NULL, 10) : 0);

	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
