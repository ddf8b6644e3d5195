#include "cmd/record_summary.h"

#include "lib/base/log.h"
#include "lib/base/parse.h"

static void print_event(const struct event *event)
{
	const struct event_counts *counts = &event->counts;
	char time[QUANTITY_TEXT_SIZE];

	log_debug(
		"%s: %llu samples, %llu filtered in the kernel and %llu in trc, %llu lost; count %llu",
		event->name, counts->samples, counts->filtered_kernel, counts->filtered_user,
		counts->lost, counts->count);
	if (counts->throttles)
		log_warn("the kernel throttled %s for %s; lower its rate with -F or -c",
			 event->name, format_duration(counts->throttled_ns, time));
	if (event_counts_missed_percent(counts))
		log_warn("the timer of %s missed %.1f%% of its ticks; lower its rate with -F or -c",
			 event->name, event_counts_missed_percent(counts));
}

void record_print_summary(const struct recording *recording, const struct series *series,
			  bool stack_dumps)
{
	struct event_counts sum = { 0 };
	size_t files = series_file_count(series);
	char size[QUANTITY_TEXT_SIZE];

	vec_for_each(note, &recording->notes)
		log_info("%s", *note);
	vec_for_each(event, &recording->events) {
		print_event(event);
		event_counts_add(&sum, &event->counts);
	}
	if (sum.lost)
		log_warn(
			"%.3g%% of the samples were lost; %s",
			100.0 * (double)sum.lost /
				(double)(sum.lost + sum.samples + sum.filtered_user),
			stack_dumps ?
				"each carries a copy of the stack, which fills the rings: use -g as root, or --call-graph fp, or sample less often" :
				"give the rings more room with -m, sample less often, or filter");
	if (recording->lost_sideband)
		log_warn(
			"%llu records of tasks and mappings were lost; processes that ended meanwhile may lack names",
			recording->lost_sideband);

	AUTO_FREE char *where = files > 1 ? xasprintf("%zu files, the last of them %s", files,
						      series_name(series)) :
					    xstrdup(series_name(series));

	log_info("%llu samples kept, %llu filtered, %llu lost; %s in %s", sum.samples,
		 sum.filtered_kernel + sum.filtered_user, sum.lost,
		 format_size(series_total_size(series), size), where);
}
