#include "lib/symbol/demangle.h"

/* Keeps out the rest of libiberty, which has other functions named xrealloc and xmemdup. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

/* libiberty's use of the stack grows with the symbol, and a name can double with each few bytes. */
#define SYMBOL_LIMIT (8 * KIB)
#define NAME_LIMIT (256 * KIB)

struct output {
	struct buf *buf;
	size_t limit;
	jmp_buf too_long; /* libiberty has no other way to be stopped */
};

static void append(const char *text, size_t size, void *context)
{
	struct output *output = context;

	if (output->buf->size + size > output->limit)
		longjmp(output->too_long, 1);
	buf_add(output->buf, text, size);
}

/* Rust's first scheme is that of C++, with a last component "h" and 16 hex digits. */
static bool may_be_rust(const char *symbol)
{
	const char *hash = symbol;

	while ((hash = strstr(hash + 1, "17h"))) {
		if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
			return true;
	}
	return symbol[1] == 'R';
}

static bool run_demanglers(struct buf *out, const char *symbol, int options)
{
	struct output output;
	size_t start = out->size;

	output.buf = out;
	output.limit = start + NAME_LIMIT;
	if (setjmp(output.too_long))
		return false;
	if (may_be_rust(symbol) && rust_demangle_callback(symbol, DMGL_NO_OPTS, append, &output))
		return true;
	out->size = start;
	return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, append, &output);
}

/* Reads the symbol up to the first of `stops`. */
static bool demangle_with(struct buf *out, const char *symbol, const char *stops, int options)
{
	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return false;

	const char *ending = symbol + strcspn(symbol, stops);
	AUTO_FREE char *bare = *ending ? xstrndup(symbol, ending - symbol) : NULL;
	size_t start = out->size;

	if ((size_t)(ending - symbol) > SYMBOL_LIMIT ||
	    !run_demanglers(out, bare ?: symbol, options)) {
		out->size = start;
		return false;
	}
	buf_str(out, strchrnul(ending, '@'));
	return true;
}

bool demangle_into(struct buf *out, const char *symbol)
{
	return demangle_with(out, symbol, "@", DMGL_NO_OPTS);
}

bool demangle_signature(struct buf *out, const char *symbol)
{
	return symbol[0] == '_' && !may_be_rust(symbol) &&
	       demangle_with(out, symbol, ".@", DMGL_PARAMS | DMGL_RET_DROP);
}

char *demangle(const char *symbol)
{
	struct buf name = { 0 };

	if (!demangle_into(&name, symbol))
		buf_str(&name, symbol);
	return buf_take(&name);
}
