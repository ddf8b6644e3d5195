#include "lib/symbol/jit_formats.h"

#include <ctype.h>

#include "lib/base/buf.h"
#include "lib/base/text.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_HEADER_SIZE 40
#define JITDUMP_RECORD_HEAD_SIZE 16
#define JITDUMP_OWN_CLOCK BIT(0)

enum { JITDUMP_LOAD, JITDUMP_MOVE };

static bool take_hex(char **text, u64 *value)
{
	*text += strspn(*text, " \t");
	if (!isxdigit((u8)(*text)[0]))
		return false;
	*value = strtoull(*text, text, 16);
	return isblank((u8)(*text)[0]);
}

u64 perf_map_parse(struct jit_code *code, struct cursor in, const struct perf_map_piece *piece)
{
	AUTO_RELEASE(buf) struct buf line = { 0 };
	size_t size = cursor_left(&in);

	while (cursor_left(&in)) {
		const u8 *newline = memchr(in.at, '\n', cursor_left(&in));
		size_t length = newline ? (size_t)(newline + 1 - in.at) : cursor_left(&in);
		struct jit_function function;

		if (!newline && length >= JIT_PIECE_SIZE)
			return JIT_GIVE_UP;
		if (!newline && !piece->final)
			break;
		line.size = 0;
		buf_add(&line, cursor_bytes(&in, length), length);

		char *text = buf_cstr(&line);

		if (!take_hex(&text, &function.start) || !take_hex(&text, &function.size))
			continue;
		function.name = text_trim(text);
		function.time_ns = cursor_left(&in) ? piece->time_ns : piece->last_line_ns;
		if (!jit_code_add(code, &function))
			return JIT_GIVE_UP;
	}
	return size - cursor_left(&in);
}

static u64 parse_header(struct cursor in, struct jitdump_state *state)
{
	u32 magic = cursor_u32(&in);

	cursor_u32(&in); /* version */

	u32 size = cursor_u32(&in);

	cursor_bytes(&in, 20); /* machine, padding, pid, time */
	state->own_clock |= cursor_u64(&in) & JITDUMP_OWN_CLOCK;
	if (in.overrun)
		return 0;
	state->past_header = true;
	return magic == JITDUMP_MAGIC && size >= JITDUMP_HEADER_SIZE ? size : JIT_GIVE_UP;
}

/* Leaves the name NULL if the record places no code. */
static void parse_record(const struct jit_code *code, u32 id, struct cursor *body,
			 struct jit_function *function)
{
	if (id != JITDUMP_LOAD && id != JITDUMP_MOVE)
		return;
	cursor_bytes(body, 16); /* pid, tid, vma */

	u64 old_start = id == JITDUMP_MOVE ? cursor_u64(body) : 0;

	function->start = cursor_u64(body);
	function->size = cursor_u64(body);
	cursor_u64(body); /* index */
	if (id == JITDUMP_LOAD) {
		function->name = cursor_cstr(body);
	} else {
		const struct jit_function *old = jit_code_find(code, old_start, function->time_ns);

		function->name = old ? old->name : NULL;
	}
}

u64 jitdump_parse(struct jit_code *code, struct cursor in, struct jitdump_state *state)
{
	u64 size = cursor_left(&in), at = state->past_header ? 0 : parse_header(in, state);

	while (state->past_header && at < size && size - at >= JITDUMP_RECORD_HEAD_SIZE) {
		struct cursor record = cursor_over(in.at + at, size - at);
		u32 id = cursor_u32(&record), record_size = cursor_u32(&record);
		struct jit_function function = { .time_ns = cursor_u64(&record) };
		bool whole = record_size <= size - at;

		/* A file that is written through a mapping has zeros where it has yet to grow. */
		if (record_size < JITDUMP_RECORD_HEAD_SIZE)
			return record_size ? JIT_GIVE_UP : at;
		if (whole)
			record.end = in.at + at + record_size;
		if (state->own_clock)
			function.time_ns = state->time_ns;
		parse_record(code, id, &record, &function);
		if (record.overrun && !whole && size - at < JIT_PIECE_SIZE)
			break;
		if (!record.overrun && function.name && !jit_code_add(code, &function))
			return JIT_GIVE_UP;
		at += record_size;
	}
	return at;
}
