#include "lib/event/tracepoint.h"

#include <event-parse.h>
#include <linux/perf_event.h>

static enum field_kind kind_of(const struct tep_format_field *field)
{
	bool is_text = (field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
		       !strstr(field->type, "unsigned");

	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		if (!is_text || field->size != sizeof(u32))
			return FIELD_BYTES;
		return field->flags & TEP_FIELD_IS_RELATIVE ? FIELD_STRING_RELATIVE : FIELD_STRING;
	}
	if (field->flags & TEP_FIELD_IS_ARRAY)
		return is_text ? FIELD_CHARS : FIELD_BYTES;
	if (field->size != 1 && field->size != 2 && field->size != 4 && field->size != 8)
		return FIELD_BYTES;
	if (field->flags & TEP_FIELD_IS_POINTER)
		return FIELD_ADDRESS;
	return field->flags & TEP_FIELD_IS_SIGNED ? FIELD_SIGNED : FIELD_UNSIGNED;
}

static void describe(const struct tep_event *parsed, struct arena *arena, struct event *event)
{
	const struct tep_format *format = &parsed->format;
	const struct tep_format_field *lists[] = { format->common_fields, format->fields };
	struct field *fields =
		arena_alloc(arena, (format->nr_common + format->nr_fields) * sizeof(*fields));
	AUTO_FREE char *name = xasprintf("%s:%s", parsed->system, parsed->name);

	event->name = arena_strdup(arena, name);
	event->type = PERF_TYPE_TRACEPOINT;
	event->config = parsed->id;
	event->fields = fields;
	event->field_count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct tep_format_field *field = lists[i]; field; field = field->next)
			fields[event->field_count++] =
				(struct field){ arena_strdup(arena, field->name), kind_of(field),
						field->offset, field->size };
}

struct error *tracepoint_parse_format(const char *system, const char *text, struct arena *arena,
				      struct event *event)
{
	/* The print format is most of the text and of the time, and says nothing of the fields. */
	const char *print = strstr(text, "\nprint fmt:");
	AUTO_FREE char *layout =
		xasprintf("%.*s\nprint fmt: \"\"\n", print ? (int)(print - text) : 0, text);
	struct tep_handle *handle = tep_alloc();
	struct tep_event *parsed = NULL;
	bool valid = handle && !tep_parse_format(handle, &parsed, layout, strlen(layout), system);

	if (valid) {
		describe(parsed, arena, event);
		event->format = arena_strdup(arena, text);
	}
	tep_free(handle);
	return valid ? NULL : error_new("the format of a tracepoint in '%s' is malformed", system);
}
