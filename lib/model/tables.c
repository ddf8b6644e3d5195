#include "lib/model/tables.h"

#include <stdio.h>

void tables_init(struct tables *tables)
{
	*tables = (struct tables){ 0 };
	vec_extend(&tables->objects, 1);
	vec_extend(&tables->symbols, 1);
	vec_extend(&tables->frames, 1);
	vec_extend(&tables->nodes, 1);
	vec_extend(&tables->threads, 1);
	vec_extend(&tables->mappings, 1);
}

void tables_release(struct tables *tables)
{
	strings_release(&tables->strings);
	vec_release(&tables->objects);
	vec_release(&tables->symbols);
	vec_release(&tables->frames);
	vec_release(&tables->nodes);
	vec_release(&tables->threads);
	vec_release(&tables->mappings);
	u64_map_release(&tables->biases);
}

void tables_restart(struct tables *tables)
{
	tables_release(tables);
	tables_init(tables);
}

void tables_add_mapping(struct tables *tables, const struct mapping *mapping)
{
	vec_push(&tables->mappings, *mapping);
	*u64_map_slot(&tables->biases, (u64)mapping->space << 32 | mapping->object) =
		mapping->start - mapping->file_offset;
}

const char *marker_name(enum marker marker)
{
	if (marker >= MARKER_FIRST_CUT)
		return "[truncated]";
	return marker == MARKER_BLOCKED ? "[blocked]" : "[runnable]";
}

bool identity_matches(const struct identity *a, const struct identity *b)
{
	/* Old perf.data files pad every build-id with zeros to 20 bytes, so sizes may differ. */
	if (a->build_id_size || b->build_id_size)
		return memcmp(a->build_id, b->build_id, sizeof(a->build_id)) == 0;
	return a->hash && a->hash == b->hash && a->size == b->size;
}

char *identity_build_id(const struct identity *identity, char text[2 * BUILD_ID_MAX + 1])
{
	text[0] = '\0';
	for (size_t i = 0; i < identity->build_id_size; i++)
		sprintf(text + 2 * i, "%02x", identity->build_id[i]);
	return text;
}
