#include "lib/base/strings.h"

u32 strings_append(struct strings *strings, const char *text, size_t length)
{
	if (!strings->text.count)
		vec_push(&strings->text, "");
	return vec_push(&strings->text, arena_strndup(&strings->arena, text, length));
}

u32 strings_intern(struct strings *strings, const char *text)
{
	if (!*text)
		return 0;

	struct string_map_entry *entry = string_map_insert(&strings->ids, text);

	if (!entry->value) {
		entry->value = strings_append(strings, text, strlen(text));
		entry->key = strings_get(strings, entry->value);
	}
	return entry->value;
}

void strings_release(struct strings *strings)
{
	vec_release(&strings->text);
	string_map_release(&strings->ids);
	arena_release(&strings->arena);
}
