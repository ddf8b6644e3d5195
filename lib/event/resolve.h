/* Inside lib/event: from the parts of one event's name to the events that it stands for. */
#pragma once

#include "lib/base/text.h"
#include "lib/event/event.h"
#include "lib/event/pmu.h"

/* NAME/TERMS/MODIFIERS or NAME:MODIFIERS. The text may be written to. */
struct event_words {
	char *name;
	char *terms; /* NULL without slashes */
	const char *modifiers;
};

/* What one -e needs to know of the machine, found when first needed. */
struct event_lookup {
	struct event_list *list;
	pmu_vec pmus;
	bool pmus_read;
	int tracefs; /* or -1 */
};

void event_lookup_release(struct event_lookup *lookup);
const pmu_vec *event_lookup_pmus(struct event_lookup *lookup);
/* Appends events, each in no group and as yet without modifiers, which their names do include. */
struct error *resolve_event(struct event_lookup *lookup, const struct event_words *words) MUST_USE;

/* Appends a blank event of this name, and returns it for the caller to fill in at once. */
struct event_spec *event_list_add(struct event_list *list, enum event_kind kind,
				  const char *name_format, ...) PRINTF(3, 4);
/* Applies "TERM=VALUE,..." to an event. `pmu` may be NULL. */
struct error *terms_apply(const char *terms, const struct pmu *pmu, struct arena *arena,
			  struct event_spec *spec) MUST_USE;
/* "no WHAT 'WORD'", and the nearest candidate or else the advice. */
struct error *error_unknown_name(const char *what, const struct nearest *nearest,
				 const char *advice) MUST_USE;
/* As strcspn(), but passing over 'quoted text'. */
size_t span_outside_quotes(const char *text, const char *stops);
/* Whether the name is rNNN. */
bool raw_event_config(const char *name, u64 *config);
