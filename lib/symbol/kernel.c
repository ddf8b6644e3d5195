#include "lib/symbol/kernel.h"

#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/symbol/elf_file.h"
#include "lib/symbol/kallsyms.h"
#include "lib/symbol/kernel_query.h"

/* Near the top of every kernel's list, so that finding it reads little. */
#define FIRST_SYMBOL "_stext"

struct kernel_symbols {
	bool live, recorded_here;
	char *copy; /* the path from --kallsyms */
	char *anchor;
	u64 anchor_addr;
	struct identity identity;

	bool opened;
	const char *advice; /* set if nothing can be found */
	u64 shift; /* from recorded addresses to those of the source, which may be another boot */
	struct kernel_query *query;
	struct kallsyms table;
	VEC(struct found_symbol) announced; /* these own their names */
};

static struct identity running_identity(void)
{
	AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	AUTO_RELEASE(buf) struct buf notes = { 0 };
	struct identity identity = { 0 };

	if (fd >= 0 && fd_read_all(fd, &notes, MIB))
		notes_find_build_id(cursor_over(notes.data, notes.size), &identity);
	return identity;
}

struct kernel_symbols *kernel_symbols_live(void)
{
	struct kernel_symbols *symbols = NEW(struct kernel_symbols);

	symbols->live = true;
	symbols->identity = running_identity();
	return symbols;
}

struct kernel_symbols *kernel_symbols_recorded(const struct search_options *options,
					       const struct identity *identity, const char *anchor,
					       u64 anchor_addr)
{
	struct kernel_symbols *symbols = NEW(struct kernel_symbols);

	symbols->recorded_here = options->recorded_here;
	symbols->copy = options->kallsyms ? xstrdup(options->kallsyms) : NULL;
	symbols->anchor = anchor && *anchor && anchor_addr ? xstrdup(anchor) : NULL;
	symbols->anchor_addr = anchor_addr;
	if (identity)
		symbols->identity = *identity;
	return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	vec_for_each(symbol, &symbols->announced)
		free((char *)symbol->name);
	vec_release(&symbols->announced);
	kallsyms_release(&symbols->table);
	kernel_query_free(symbols->query);
	free(symbols->anchor);
	free(symbols->copy);
	free(symbols);
}

/* Each of these returns the advice if it fails. */
static const char *open_copy(struct kernel_symbols *symbols)
{
	if (!kallsyms_load(&symbols->table, symbols->copy)) {
		log_warn("cannot read %s: %m", symbols->copy);
		return "the file of --kallsyms could not be read; check its path";
	}
	if (!symbols->table.lines.count)
		return "the file of --kallsyms has no addresses; copy /proc/kallsyms as root";
	vec_for_each(line, &symbols->table.lines) {
		if (symbols->anchor && strcmp(line->name, symbols->anchor) == 0) {
			symbols->shift = line->addr - symbols->anchor_addr;
			break;
		}
	}
	return NULL;
}

static const char *open_running(struct kernel_symbols *symbols)
{
	static const char foreign[] =
		"it is not the running kernel; give a copy of its /proc/kallsyms with --kallsyms";
	struct identity running = running_identity();
	bool by_build = symbols->identity.build_id_size;

	if (!symbols->live &&
	    (!symbols->anchor ||
	     !(by_build ? identity_matches(&symbols->identity, &running) : symbols->recorded_here)))
		return foreign;

	u64 addr = kallsyms_address(KALLSYMS_PATH, symbols->anchor ?: FIRST_SYMBOL);

	if (!addr)
		return KALLSYMS_HIDDEN;
	symbols->shift = symbols->live ? 0 : addr - symbols->anchor_addr;
	if (symbols->shift && !by_build)
		return foreign;
	symbols->query = kernel_query_new();
	if (!symbols->query)
		kallsyms_load(&symbols->table, KALLSYMS_PATH);
	return NULL;
}

const char *kernel_symbols_advice(struct kernel_symbols *symbols)
{
	if (!symbols->opened)
		symbols->advice = symbols->copy ? open_copy(symbols) : open_running(symbols);
	symbols->opened = true;
	return symbols->advice;
}

bool kernel_symbols_find(struct kernel_symbols *symbols, u64 addr, struct found_symbol *found,
			 const char **module)
{
	*module = NULL;
	vec_for_each(symbol, &symbols->announced) {
		if (addr - symbol->start < symbol->size) {
			*found = *symbol;
			*module = starts_with(symbol->name, "bpf_") ? "[bpf]" : NULL;
			return true;
		}
	}
	if (kernel_symbols_advice(symbols))
		return false;
	addr += symbols->shift;
	if (!(symbols->query ? kernel_query_find(symbols->query, addr, found, module) :
			       kallsyms_find(&symbols->table, addr, found, module)))
		return false;
	found->start -= symbols->shift;
	/* Another boot moves the kernel as a whole, but each module on its own. */
	if (*module && symbols->shift) {
		*module = NULL;
		return false;
	}
	return true;
}

void kernel_symbols_add(struct kernel_symbols *symbols, const struct found_symbol *symbol)
{
	kernel_symbols_remove(symbols, symbol->start);
	vec_push(&symbols->announced,
		 (struct found_symbol){ xstrdup(symbol->name), symbol->start, symbol->size });
}

void kernel_symbols_remove(struct kernel_symbols *symbols, u64 addr)
{
	vec_for_each(symbol, &symbols->announced) {
		if (symbol->start == addr) {
			free((char *)symbol->name);
			*symbol = vec_last(&symbols->announced);
			symbols->announced.count--;
			return;
		}
	}
}

const struct identity *kernel_symbols_identity(struct kernel_symbols *symbols)
{
	return &symbols->identity;
}
