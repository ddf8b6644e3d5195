/*
 * trc's entries in tracefs's uprobe_events.
 *
 * Only a probe that is defined there can follow a process into its children. The other kind of
 * uprobe event is either for one process, or for every process that maps the file; inheriting it
 * makes fork fail.
 *
 * An entry does nothing until an event is opened on it, and the kernel closes trc's events however
 * trc ends. The entry itself would stay, so a helper process waits to remove it. Should that be
 * killed as well, the next recording of a probe does.
 */
#pragma once

#include "lib/event/probe.h"

struct probe_registry;

/* Starts the helper. Call it while trc has one thread. */
struct error *probe_registry_new(struct probe_registry **out) MUST_USE;
/* Removes the entries. Close their events first. */
void probe_registry_free(struct probe_registry *registry);

/* Makes an entry for a site of the open file, and gives its id as a tracepoint. */
struct error *probe_registry_add(struct probe_registry *registry, int file,
				 const struct probe_site *site, u64 *id) MUST_USE;
