#include "lib/symbol/kallsyms.h"

#include <stdio.h>

#define BLANKS " \t\r\n"
#define PAGE (4 * KIB)
/* No function is this long: what follows a symbol by more has nothing to do with it. */
#define SYMBOL_SIZE_LIMIT (4 * MIB)

static bool parse_line(char *text, struct kallsyms_line *line)
{
	char *rest;

	line->addr = strtoull(text, &rest, 16);

	const char *type = rest == text ? NULL : strtok_r(rest, BLANKS, &rest);

	if (!type || type[1])
		return false;
	line->type = type[0];
	line->name = strtok_r(NULL, BLANKS, &rest);
	line->module = strtok_r(NULL, BLANKS, &rest);
	/* Absolute symbols are not places, and those with '$' mark Arm's instruction sets. */
	return line->name && line->name[0] != '$' && line->type != 'a' && line->type != 'A';
}

bool kallsyms_scan(const char *path, kallsyms_visitor *visit, void *context)
{
	FILE *file = fopen(path, "re");
	char buffer[16 * KIB], text[KIB];
	struct kallsyms_line line;

	if (!file)
		return false;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (fgets_unlocked(text, sizeof(text), file)) {
		if (parse_line(text, &line) && !visit(context, &line))
			break;
	}

	bool failed = ferror(file);

	fclose(file);
	return !failed;
}

static bool match_name(void *context, const struct kallsyms_line *line)
{
	struct kallsyms_line *wanted = context;

	if (strcmp(line->name, wanted->name) != 0)
		return true;
	wanted->addr = line->addr;
	return false;
}

u64 kallsyms_address(const char *path, const char *name)
{
	struct kallsyms_line wanted = { .name = name };

	kallsyms_scan(path, match_name, &wanted);
	return wanted.addr;
}

static bool add_line(void *context, const struct kallsyms_line *line)
{
	struct kallsyms *table = context;
	struct kallsyms_line copy = *line;
	const char *last = table->lines.count ? vec_last(&table->lines).module : NULL;

	if (!line->addr)
		return true;
	copy.name = arena_strdup(&table->arena, line->name);
	if (line->module)
		copy.module = last && strcmp(last, line->module) == 0 ?
				      last :
				      arena_strdup(&table->arena, line->module);
	intervals_add(&table->ranges, line->addr, 0, vec_push(&table->lines, copy));
	return true;
}

/* The text gives no sizes. A symbol runs to the next of its module, and the last ends its page. */
static u64 size_of(const struct kallsyms_line *line, const struct kallsyms_line *next)
{
	u64 rest_of_page = PAGE - line->addr % PAGE;

	if (strcmp(line->name, "_etext") == 0 || strcmp(line->name, "_einittext") == 0)
		return 0;
	if (!next)
		return rest_of_page;

	u64 gap = next->addr - line->addr;

	if (gap > SYMBOL_SIZE_LIMIT)
		return rest_of_page;
	return next->module == line->module ? gap : MIN(gap, rest_of_page + PAGE);
}

bool kallsyms_load(struct kallsyms *table, const char *path)
{
	size_t kept = 0;

	if (!kallsyms_scan(path, add_line, table))
		return false;
	intervals_sort(&table->ranges);

	struct interval *ranges = table->ranges.all.items;
	const struct kallsyms_line *lines = table->lines.items;

	/* Of aliases, the kernel lists first the one that it prints itself. */
	vec_for_each(range, &table->ranges.all) {
		if (!kept || ranges[kept - 1].start != range->start)
			ranges[kept++] = *range;
	}
	table->ranges.all.count = kept;
	for (size_t i = 0; i < kept; i++)
		ranges[i].size = size_of(&lines[ranges[i].value],
					 i + 1 < kept ? &lines[ranges[i + 1].value] : NULL);
	intervals_index(&table->ranges);
	return true;
}

bool kallsyms_find(const struct kallsyms *table, u64 addr, struct found_symbol *found,
		   const char **module)
{
	const struct interval *range = intervals_find(&table->ranges, addr);

	if (!range)
		return false;

	const struct kallsyms_line *line = &table->lines.items[range->value];

	*found = (struct found_symbol){ line->name, range->start, range->size };
	*module = line->module;
	return true;
}

void kallsyms_release(struct kallsyms *table)
{
	intervals_release(&table->ranges);
	vec_release(&table->lines);
	arena_release(&table->arena);
}
