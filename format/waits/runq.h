/* report --runq: histograms of the runq event's samples by thread, and the worst waits. */
#pragma once

#include "lib/base/file.h"
#include "lib/model/batch.h"

struct runq_report;

struct runq_report *runq_report_new(void);
void runq_report_free(struct runq_report *report);
DEFINE_AUTO(runq_report)

/* Its begin() fails if the recording has no runq event. */
struct sink *runq_report_sink(struct runq_report *report);
/* Call it once, after the last batch. */
struct error *runq_report_print(struct runq_report *report, struct out *out, bool json) MUST_USE;
