/* Streams written here from the format's specification. dotnet.bats has a real runtime's. */
#include "tests/unit/unit.h"

#include "lib/clr/layouts.h"
#include "lib/clr/nettrace.h"

#define ADD_TEXT(out, text) buf_add(out, u"" text, sizeof(u"" text))

enum { THREAD = 77, STACK_ID = 5, THROWN_METADATA = 1, FOREIGN_METADATA = 2 };

static void add_type(struct buf *out, const char *name, u32 version)
{
	buf_add(out, "\5\5\1", 3);
	buf_u32(out, version);
	buf_u32(out, version);
	buf_u32(out, strlen(name));
	buf_str(out, name);
	buf_char(out, 6);
}

static void add_start(struct buf *out, u32 version)
{
	buf_str(out, "Nettrace");
	buf_u32(out, 20);
	buf_str(out, "!FastSerialization.1");
	add_type(out, "Trace", version);
	buf_fill(out, 0, 16);
	buf_u64(out, 100); /* the ticks now, and in a second */
	buf_u64(out, 1000000);
	buf_u32(out, 8);
	buf_fill(out, 0, 12);
	buf_char(out, 6);
}

/* Empties `body`. */
static void add_block(struct buf *out, const char *name, struct buf *body)
{
	add_type(out, name, 2);
	buf_u32(out, body->size);
	buf_fill(out, 0, -out->size & 3);
	buf_add(out, body->data, body->size);
	buf_char(out, 6);
	body->size = 0;
}

static void add_block_header(struct buf *body, bool compressed)
{
	buf_u32(body, 20 | compressed << 16);
	buf_fill(body, 0, 16);
}

/* Without compression. Empties `payload`. */
static void add_metadata(struct buf *body, struct buf *payload)
{
	buf_u32(body, 76 + payload->size);
	buf_fill(body, 0, 72);
	buf_u32(body, payload->size);
	buf_add(body, payload->data, payload->size);
	buf_fill(body, 0, -body->size & 3);
	payload->size = 0;
}

static void add_event(struct buf *body, u32 metadata, u32 skipped, const struct buf *payload)
{
	buf_char(body, (char)0x8f);
	buf_varint(body, metadata);
	buf_varint(body, skipped);
	buf_varint(body, THREAD);
	buf_varint(body, 1); /* the CPU */
	buf_varint(body, THREAD);
	buf_varint(body, STACK_ID);
	buf_varint(body, 1000); /* ticks since the last */
	buf_varint(body, payload->size);
	buf_add(body, payload->data, payload->size);
}

/* Three exceptions and an event of another provider. Two are lost between them, and four after. */
static void write_stream(struct buf *out)
{
	AUTO_RELEASE(buf) struct buf body = { 0 };
	AUTO_RELEASE(buf) struct buf payload = { 0 };

	add_start(out, 4);
	add_block_header(&body, false);
	buf_u32(&payload, THROWN_METADATA);
	ADD_TEXT(&payload, CLR_PROVIDER);
	buf_u32(&payload, CLR_EXCEPTION_THROWN);
	add_metadata(&body, &payload);
	buf_u32(&payload, FOREIGN_METADATA);
	ADD_TEXT(&payload, "Others");
	buf_u32(&payload, CLR_EXCEPTION_THROWN);
	add_metadata(&body, &payload);
	add_block(out, "MetadataBlock", &body);

	buf_u32(&body, STACK_ID);
	buf_u32(&body, 1);
	buf_u32(&body, 16);
	buf_u64(&body, 0x1111);
	buf_u64(&body, 0x2222);
	add_block(out, "StackBlock", &body);
	buf_str(&body, "anything");
	add_block(out, "FutureBlock", &body);

	ADD_TEXT(&payload, "Oops");
	ADD_TEXT(&payload, "\u00ef\U0001F600");
	buf_u64(&payload, 0xabc); /* an older version ends here */
	add_block_header(&body, true);
	add_event(&body, FOREIGN_METADATA, 0, &payload);
	add_event(&body, THROWN_METADATA, 0, &payload);
	add_event(&body, THROWN_METADATA, 2, &payload);
	buf_char(&body, 0); /* all as in the one before */
	buf_varint(&body, 1000);
	buf_add(&body, payload.data, payload.size);
	add_block(out, "EventBlock", &body);

	buf_u64(&body, 5000);
	buf_u32(&body, 1);
	buf_u64(&body, THREAD);
	buf_u32(&body, 10);
	add_block(out, "SPBlock", &body);
	buf_char(out, 1);
}

static void print_event(void *context, const struct nettrace_event *event)
{
	const struct clr_layout *layout = &clr_layouts[CLR_EXCEPTION_THROWN];
	AUTO_RELEASE(arena) struct arena arena = { 0 };
	AUTO_RELEASE(buf) struct buf payload = { 0 };
	struct event described = { 0 };
	struct cursor stack = event->stack;
	struct buf *out = context;

	clr_layout_describe(layout, &arena, &described);
	clr_layout_convert(layout, &described, event->payload, event->pointer_size, &payload);
	buf_printf(out, "%u %llu %llu", event->id, event->thread, event->time_ns);
	for (size_t i = 0; i < described.field_count; i++) {
		const struct field *field = &described.fields[i];
		struct cursor all = cursor_over(payload.data, payload.size);
		struct cursor text = field_bytes(field, all);

		if (field_is_text(field))
			buf_printf(out, " %.*s", (int)cursor_left(&text), text.at);
		else
			buf_printf(out, " %llx", field_number(field, all));
	}
	while (cursor_left(&stack))
		buf_printf(out, " <%llx", cursor_u64(&stack));
	buf_char(out, '\n');
}

TEST(a_stream_reads_alike_wherever_it_is_cut)
{
	AUTO_RELEASE(buf) struct buf bytes = { 0 };

	write_stream(&bytes);
	for (size_t step = 1; step <= bytes.size; step++) {
		AUTO_RELEASE(buf) struct buf text = { 0 };
		AUTO(nettrace) struct nettrace *stream = nettrace_new(print_event, &text);

		for (size_t at = 0; at < bytes.size; at += step) {
			assert_false(nettrace_ended(stream));
			assert_ok(
				nettrace_feed(stream, bytes.data + at, MIN(step, bytes.size - at)));
		}
		assert_true(nettrace_ended(stream));
		assert_int_equal(nettrace_lost(stream), 6);
		assert_string_equal(buf_cstr(&text),
				    "80 77 2000000 Oops \u00ef\U0001F600 abc 0 0 <1111 <2222\n"
				    "80 77 3000000 Oops \u00ef\U0001F600 abc 0 0 <1111 <2222\n"
				    "80 77 4000000 Oops \u00ef\U0001F600 abc 0 0 <1111 <2222\n");
	}
}

static struct error *read_all(const struct buf *bytes)
{
	AUTO_RELEASE(buf) struct buf text = { 0 };
	AUTO(nettrace) struct nettrace *stream = nettrace_new(print_event, &text);

	return nettrace_feed(stream, bytes->data, bytes->size);
}

TEST(bad_streams_are_refused_at_once)
{
	AUTO_RELEASE(buf) struct buf bytes = { 0 };

	buf_str(&bytes, "HTTP");
	assert_error(read_all(&bytes), "not in the nettrace format");
	bytes.size = 0;
	add_start(&bytes, 6);
	assert_error(read_all(&bytes), "newer version");
	bytes.size = 0;
	add_start(&bytes, 4);
	add_type(&bytes, "EventBlock", 2);
	buf_u32(&bytes, 1U << 31);
	assert_error(read_all(&bytes), "malformed");
}

TEST(damage_is_survived)
{
	AUTO_RELEASE(buf) struct buf bytes = { 0 };
	u64 seed = 3, refused = 0;

	for (int round = 0; round < 20000; round++) {
		bytes.size = 0;
		write_stream(&bytes);
		for (int i = 0; i < 2; i++)
			bytes.data[random_below(&seed, bytes.size)] = (char)random_u64(&seed);

		AUTO(error) struct error *error = read_all(&bytes);

		refused += !!error;
	}
	assert_in_range(refused, 1000, 19000);
}

TEST(long_text_is_cut_between_characters)
{
	static const u16 units[] = { 'a', 0xef, 0xef, 'b', 0, 'c' };
	AUTO_RELEASE(buf) struct buf text = { 0 };
	struct cursor in = cursor_over(units, sizeof(units));

	clr_take_text(&in, 4, &text);
	assert_string_equal(buf_cstr(&text), "a\u00ef");
	assert_int_equal(cursor_u16(&in), 'c');
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_reads_alike_wherever_it_is_cut),
		cmocka_unit_test(bad_streams_are_refused_at_once),
		cmocka_unit_test(damage_is_survived),
		cmocka_unit_test(long_text_is_cut_between_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
