/* A filter that runs first at a probe's hit, and fetches from the registers only what it tests. */
#pragma once

#include "filter/filter.h"
#include "lib/event/probe_argument.h"

struct assembler;
struct places;
struct plan;

/* Whether the filter tests the event's payload and nothing else. */
bool filter_tests_only_payload(const struct filter *filter, const struct event *event);

void places_of_probe(struct places *places);
/* Puts the arguments that the plan tests in those places. */
void emit_probe_arguments(struct assembler *as, const struct plan *plan,
			  const struct probe_arguments *arguments);
