#include <linux/perf_event.h>
#include <time.h>

#include "format/report/header.h"
#include "format/report/members.h"
#include "format/report/report.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"
#include "lib/profile/selection.h"

/* The kernel's types of record, and from 64 on those that perf adds. */
static const char *const record_names[RECORD_TYPES] = {
	[1] = "MMAP",
	"LOST",
	"COMM",
	"EXIT",
	"THROTTLE",
	"UNTHROTTLE",
	"FORK",
	"READ",
	"SAMPLE",
	"MMAP2",
	"AUX",
	"ITRACE_START",
	"LOST_SAMPLES",
	"SWITCH",
	"SWITCH_CPU_WIDE",
	"NAMESPACES",
	"KSYMBOL",
	"BPF_EVENT",
	"CGROUP",
	"TEXT_POKE",
	"AUX_OUTPUT_HW_ID",
	[64] = "ATTR",
	"EVENT_TYPE",
	"TRACING_DATA",
	"BUILD_ID",
	"FINISHED_ROUND",
	"ID_INDEX",
	"AUXTRACE_INFO",
	"AUXTRACE",
	"AUXTRACE_ERROR",
	"THREAD_MAP",
	"CPU_MAP",
	"STAT_CONFIG",
	"STAT",
	"STAT_ROUND",
	"EVENT_UPDATE",
	"TIME_CONV",
	"FEATURE",
	"COMPRESSED",
	"FINISHED_INIT",
};

static void print_count(struct buf *out, const char *name, u64 count, u64 total)
{
	buf_printf(out, "%20s events: %10llu", name, count);
	if (total)
		buf_printf(out, "  (%4.1f%%)", 100.0 * (double)count / (double)total);
	buf_char(out, '\n');
}

static void print_event_counts(struct buf *out, const struct event *event)
{
	const struct event_counts *counts = &event->counts;
	char time[QUANTITY_TEXT_SIZE];

	text_printable(out, event->name);
	buf_str(out, " stats:\n");
	print_count(out, "SAMPLE", counts->samples, 0);
	if (counts->lost)
		print_count(out, "LOST_SAMPLES", counts->lost, 0);
	if (counts->filtered_kernel)
		print_count(out, "LOST_SAMPLES (BPF)", counts->filtered_kernel, 0);
	if (counts->filtered_user)
		print_count(out, "LOST_SAMPLES (filter)", counts->filtered_user, 0);
	if (counts->throttles)
		buf_printf(out, "%20s events: %10llu  (%s)\n", "THROTTLE", counts->throttles,
			   format_duration(counts->throttled_ns, time));
	if (counts->missed_ticks)
		print_count(out, "MISSED_TICKS", counts->missed_ticks, 0);
}

static void member_event_counts(struct buf *out, const struct event *event)
{
	const struct event_counts *counts = &event->counts;

	member_text(out, "name", event->name);
	member_number(out, "samples", counts->samples);
	member_number(out, "filtered", counts->filtered_kernel + counts->filtered_user);
	member_number(out, "lost", counts->lost);
	member_number(out, "count", counts->count);
	member_number(out, "filtered_kernel", counts->filtered_kernel);
	member_number(out, "filtered_user", counts->filtered_user);
	member_number(out, "throttles", counts->throttles);
	member_number(out, "throttled_ns", counts->throttled_ns);
	member_number(out, "missed_ticks", counts->missed_ticks);
	buf_char(out, '}');
}

static void print_records(struct layout *layout, const struct recording *recording)
{
	struct buf *out = &layout->out.buf;
	u64 records[RECORD_TYPES], total = 0;

	memcpy(records, recording->records, sizeof(records));
	records[PERF_RECORD_SAMPLE] = 0;
	vec_for_each(event, &recording->events)
		records[PERF_RECORD_SAMPLE] += event->counts.samples;
	for (int type = 0; type < RECORD_TYPES; type++)
		total += records[type];
	if (layout->json) {
		member_open(out, "records", '{');
	} else {
		buf_str(out, "\nAggregated stats:\n");
		print_count(out, "TOTAL", total, 0);
	}
	for (int type = 0; type < RECORD_TYPES; type++) {
		if (records[type] && record_names[type] && layout->json)
			member_number(out, record_names[type], records[type]);
		else if (records[type] && record_names[type])
			print_count(out, record_names[type], records[type], total);
	}
	if (layout->json)
		buf_char(out, '}');
}

struct error *report_stat(struct layout *layout, const struct recording *recording,
			  const struct sample_selection *selection)
{
	struct buf *out = &layout->out.buf;

	if (layout->json) {
		buf_char(out, '{');
		member_bool(out, "complete", !recording->incomplete);
		member_number(out, "lost_sideband", recording->lost_sideband);
	}
	print_records(layout, recording);
	if (layout->json)
		member_open(out, "events", '[');
	vec_for_each(event, &recording->events) {
		if (!selection_wants_event(selection, event))
			continue;
		if (layout->json) {
			TRY(member_line(&layout->out));
			member_event_counts(out, event);
		} else {
			print_event_counts(out, event);
		}
	}
	report_end(layout, NULL);
	return NULL;
}

static void print_fact(struct layout *layout, const char *key, const char *title, const char *text)
{
	if (layout->json)
		member_text(&layout->out.buf, key, text);
	else if (*text)
		layout_comment(layout, "%s : %s", title, text);
}

static void print_event(struct layout *layout, const struct event *event)
{
	struct buf *out = &layout->out.buf;
	const char *rate = event->frequency ? "frequency" : "period";

	if (!layout->json) {
		layout_comment(layout, "event : name = %s, %s = %llu%s%s%s", event->name, rate,
			       event->rate, event->stacks ? ", with stacks" : "",
			       *event->filter ? ", filter = " : "", event->filter);
		return;
	}
	member_open(out, NULL, '{');
	member_text(out, "name", event->name);
	member_number(out, rate, event->rate);
	member_bool(out, "stacks", event->stacks);
	member_text(out, "filter", event->filter);
	buf_char(out, '}');
}

static void print_times(struct layout *layout, const struct recording *recording)
{
	u64 span_ns = recording->last_sample_ns - recording->first_sample_ns;
	const struct {
		const char *key, *title;
		u64 ns;
	} times[] = {
		{ "first_sample_ns", "time of first sample", recording->first_sample_ns },
		{ "last_sample_ns", "time of last sample", recording->last_sample_ns },
		{ "duration_ns", "duration",
		  recording->end_ns > recording->start_ns ?
			  recording->end_ns - recording->start_ns :
			  span_ns },
	};
	time_t start = (time_t)(recording->start_unix_ns / NS_PER_SEC);
	char date[64] = "";
	struct tm parts;

	if (start && localtime_r(&start, &parts))
		strftime(date, sizeof(date), "%FT%T%z", &parts);
	print_fact(layout, "date", "captured on", date);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		if (layout->json)
			member_number(&layout->out.buf, times[i].key, times[i].ns);
		else if (times[i].ns)
			layout_comment(layout, "%s : %llu.%06llu s", times[i].title,
				       times[i].ns / NS_PER_SEC,
				       times[i].ns % NS_PER_SEC / NS_PER_US);
	}
}

void report_header(struct layout *layout, const struct recording *recording)
{
	/* The titles are perf's, where it has the line. */
	static const char *const names[INFOS][2] = {
		[INFO_HOST] = { "host", "hostname" },
		[INFO_KERNEL] = { "kernel", "os release" },
		[INFO_ARCH] = { "arch", "arch" },
		[INFO_CPU] = { "cpu", "cpudesc" },
		[INFO_CPUS] = { "cpus", "nrcpus online" },
		[INFO_COMMAND] = { "command", "cmdline" },
		[INFO_RECORDER] = { "recorder", "recorder" },
	};
	struct buf *out = &layout->out.buf;

	buf_str(out, layout->json ? "{" : "# ========\n");
	for (int info = 0; info < INFOS; info++) {
		if (names[info][0])
			print_fact(layout, names[info][0], names[info][1],
				   recording_info(recording, info));
	}
	print_times(layout, recording);
	if (layout->json)
		member_open(out, "events", '[');
	vec_for_each(event, &recording->events)
		print_event(layout, event);
	buf_str(out, layout->json ? "]}\n" : "# ========\n#\n");
}

void report_add_header(struct buf *out, const struct recording *recording)
{
	AUTO_RELEASE(layout) struct layout layout = { 0 };

	report_header(&layout, recording);
	buf_add(out, layout.out.buf.data, layout.out.buf.size);
}
