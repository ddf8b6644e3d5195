/* Random recordings go through the writer and the reader, whole and damaged. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/input.h"
#include "format/trace/writer.h"
#include "lib/base/file.h"

/* A sink that keeps a hash of everything that each sample means. */
struct digest {
	struct sink sink;
	u64_vec hashes;
};

static u64 hash_frame(const struct tables *tables, u32 space, const struct frame *frame)
{
	const struct object *object = tables_frame_object(tables, frame);
	const struct symbol *symbol = &tables->symbols.items[frame->symbol];
	u64 words[] = { frame->offset,
			frame->kind,
			tables_runtime_addr(tables, space, frame),
			object->kind,
			hash_string(tables_string(tables, object->path)),
			hash_string(tables_string(tables, object->advice)),
			hash_bytes(&object->identity, sizeof(object->identity)),
			symbol->start,
			symbol->size,
			hash_string(tables_string(tables, symbol->name)) };

	return hash_bytes(words, sizeof(words));
}

static u64 hash_sample(const struct batch *batch, size_t sample)
{
	const struct tables *tables = batch->tables;
	struct cursor payload = batch_payload(batch, sample);
	u64 values[COLUMNS];

	for (int column = 0; column < COLUMNS; column++)
		values[column] = batch->columns[column][sample];

	const struct thread *thread = &tables->threads.items[values[COL_THREAD]];
	u32 node = values[COL_STACK];

	for (values[COL_STACK] = 0; node; node = tables->nodes.items[node].parent)
		values[COL_STACK] =
			hash_pair(values[COL_STACK], hash_frame(tables, thread->space,
								tables_node_frame(tables, node)));
	values[COL_THREAD] = hash_pair((u64)thread->pid << 32 | (u32)thread->tid,
				       hash_string(tables_string(tables, thread->comm)));
	values[COL_DATA] =
		hash_frame(tables, thread->space, &tables->frames.items[values[COL_DATA]]);
	values[COL_CGROUP] = hash_string(tables_string(tables, values[COL_CGROUP]));
	values[COL_PAYLOAD] = hash_bytes(payload.at, cursor_left(&payload));
	return hash_bytes(values, sizeof(values));
}

static struct error *digest_batch(struct sink *sink, struct batch *batch)
{
	for (size_t sample = 0; sample < batch->count; sample++)
		vec_push(&container_of(sink, struct digest, sink)->hashes,
			 hash_sample(batch, sample));
	return NULL;
}

#define DIGEST ((struct digest){ .sink = { .columns = COLUMNS_ALL, .batch = digest_batch } })

static u64 any_number(u64 *seed)
{
	return random_u64(seed) >> random_below(seed, 64);
}

static u32 any_string(struct tables *tables, u64 *seed)
{
	char text[32];

	snprintf(text, sizeof(text), "\xff%llx\n", any_number(seed));
	return strings_intern(&tables->strings, random_below(seed, 8) ? text : "");
}

static void grow_tables(struct tables *tables, u64 *seed, size_t rows)
{
	struct object object = { any_string(tables, seed), any_string(tables, seed),
				 random_below(seed, OBJECT_MARKER),
				 .identity = { { random_u64(seed) }, 20, any_number(seed), 7 } };
	u32 id = vec_push(&tables->objects, object), symbol = 0;

	for (u32 space = 1; space < 3; space++)
		tables_add_mapping(tables,
				   &(struct mapping){ space, id, any_number(seed), 4096, 8192 });
	vec_push(&tables->threads,
		 (struct thread){ (s32)random_u64(seed), (s32)any_number(seed),
				  any_string(tables, seed), random_below(seed, 3) });
	for (size_t i = 0; i < rows; i++) {
		if (random_below(seed, 3) == 0)
			symbol = vec_push(&tables->symbols,
					  (struct symbol){ any_number(seed), any_number(seed),
							   any_string(tables, seed) });
		vec_push(&tables->frames, (struct frame){ any_number(seed), id, i % 4 ? symbol : 0,
							  random_below(seed, FRAME_KINDS) });
		vec_push(&tables->nodes, (struct node){ random_below(seed, tables->nodes.count),
							random_below(seed, tables->frames.count) });
	}
}

static u64 any_value(struct batch *batch, enum column column, u64 *seed, u64 style, u64 previous)
{
	u64 bytes[] = { random_u64(seed), 0 };

	switch (column) {
	case COL_THREAD:
		return random_below(seed, batch->tables->threads.count);
	case COL_STACK:
		return random_below(seed, batch->tables->nodes.count);
	case COL_DATA:
		return random_below(seed, batch->tables->frames.count);
	case COL_CGROUP:
		return random_below(seed, strings_count(&batch->tables->strings));
	case COL_PAYLOAD:
		return batch_add_payload(batch, bytes, random_below(seed, sizeof(bytes)));
	default:
		return (u64[]){ style, previous + 4096 * random_below(seed, 3), any_number(seed),
				random_below(seed, 4) }[hash_pair(style, column) % 4];
	}
}

static void fill_batch(struct batch *batch, u64 *seed, size_t count)
{
	u64 style = random_u64(seed);

	batch->count = count;
	batch->payloads.size = 0;
	for (size_t i = 0; i < count; i++) {
		u64 index = random_below(seed, batch->recording->events.count);
		struct event *event = &batch->recording->events.items[index];

		for (int column = 0; column < COLUMNS; column++) {
			u64 *values = batch->columns[column];

			values[i] = event->columns & BIT(column) ?
					    any_value(batch, column, seed, style,
						      i ? values[i - 1] : style) :
					    0;
		}
		batch->columns[COL_EVENT][i] = index;
		event->counts.samples++;
		event->counts.lost += 3;
	}
}

enum { SEGMENTS = 3, BATCHES = 2 };

/* Returns the file's bytes, and the samples that went in. */
static struct buf write_random(u64 seed, size_t batch_size, struct digest *written)
{
	AUTO_RELEASE(recording) struct recording recording = { 0 };
	AUTO_RELEASE(tables) struct tables tables;
	AUTO_RELEASE(batch) struct batch batch = { .recording = &recording, .tables = &tables };
	AUTO_CLOSE int fd = memfd_create("trace", 0);
	AUTO(trace_writer) struct trace_writer *writer = trace_writer_new(fd, "trace", 1, NULL);
	struct sink *sink = trace_writer_sink(writer);
	struct buf bytes = { 0 };

	tables_init(&tables);
	batch_add_columns(&batch, COLUMNS_ALL);
	for (int i = 0; i < 2; i++)
		recording_add_event(&recording, &(struct event){ .name = "event",
								 .columns = COLUMNS_ALWAYS |
									    (random_u64(&seed) &
									     COLUMNS_ALL) });
	assert_ok(sink_begin(sink, &recording));
	for (int i = 1; i <= SEGMENTS * BATCHES; i++) {
		grow_tables(&tables, &seed, batch_size);
		fill_batch(&batch, &seed, batch_size);
		assert_ok(digest_batch(&written->sink, &batch));
		assert_ok(sink->batch(sink, &batch));
		if (i % BATCHES == 0) {
			assert_ok(sink_end_segment(sink, &tables));
			tables_restart(&tables);
		}
	}
	assert_ok(trace_writer_finish(writer));
	lseek(fd, 0, SEEK_SET);
	assert_true(fd_read_all(fd, &bytes, GIB));
	return bytes;
}

static struct error *read_bytes(const void *data, size_t size, bool piped, struct digest *digest,
				struct recording *recording)
{
	int ends[2] = { memfd_create("trace", 0), -1 };
	char path[32];

	if (piped) {
		close(ends[0]);
		assert_int_equal(pipe(ends), 0);
		assert_in_range(size, 0, 60 * KIB);
	}
	assert_true(fd_write_all(ends[piped], data, size));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	close_cleanup(&ends[1]);
	digest->hashes.count = 0;
	recording_release(recording);

	/* Opening a pipe by its path would wait for a writer. */
	AUTO_CLOSE int saved = dup(STDIN_FILENO);

	dup2(ends[0], STDIN_FILENO);

	struct error *error = input_read((const char *[]){ piped ? "-" : path }, 1,
					 &(struct read_options){ 0 }, recording, &digest->sink);

	dup2(saved, STDIN_FILENO);
	close(ends[0]);
	return error;
}

static void digest_release(struct digest *digest)
{
	vec_release(&digest->hashes);
}

TEST(random_recordings_come_back_exactly)
{
	for (u64 seed = 0; seed < 150; seed++) {
		size_t batch_size = seed ? 1 + hash_u64(seed) % 300 : BATCH_MAX_SAMPLES;
		AUTO_RELEASE(digest) struct digest written = DIGEST, read = DIGEST;
		AUTO_RELEASE(buf) struct buf bytes = write_random(seed, batch_size, &written);
		AUTO_RELEASE(recording) struct recording recording = { 0 };
		struct event_counts sum = { 0 };

		assert_ok(read_bytes(bytes.data, bytes.size, false, &read, &recording));
		assert_int_equal(read.hashes.count, written.hashes.count);
		assert_memory_equal(read.hashes.items, written.hashes.items,
				    read.hashes.count * sizeof(u64));
		assert_false(recording.incomplete);
		vec_for_each(event, &recording.events)
			event_counts_add(&sum, &event->counts);
		assert_int_equal(sum.samples, written.hashes.count);
		assert_int_equal(sum.lost, 3 * sum.samples);
	}
}

static void assert_subsequence(const u64_vec *part, const u64_vec *whole)
{
	size_t matched = 0;

	vec_for_each(hash, whole)
		matched += matched < part->count && part->items[matched] == *hash;
	assert_int_equal(matched, part->count);
}

TEST(a_cut_at_any_byte_gives_what_came_before)
{
	AUTO_RELEASE(digest) struct digest written = DIGEST, read = DIGEST;
	AUTO_RELEASE(buf) struct buf bytes = write_random(1, 3, &written);
	AUTO_RELEASE(recording) struct recording recording = { 0 };
	size_t before = 0;
	bool opened = false;

	for (size_t size = 0; size < bytes.size; size++) {
		AUTO(error)
		struct error *error = read_bytes(bytes.data, size, size % 2, &read, &recording);

		assert_false(opened && error);
		opened = !error;
		assert_true(error || recording.incomplete);
		assert_true(error || strstr(vec_last(&recording.notes), "cut short"));
		assert_true(error || recording.notes.count == 1);
		assert_true(read.hashes.count >= before);
		assert_subsequence(&read.hashes, &written.hashes);
		before = read.hashes.count;
	}
	assert_int_equal(before, written.hashes.count);
}

TEST(a_changed_byte_costs_at_most_one_segment)
{
	AUTO_RELEASE(digest) struct digest written = DIGEST, read = DIGEST;
	AUTO_RELEASE(buf) struct buf bytes = write_random(2, 3, &written);
	AUTO_RELEASE(recording) struct recording recording = { 0 };

	for (size_t at = 0; at < bytes.size; at++) {
		bytes.data[at] ^= 1 << at % 8;
		assert_ok(read_bytes(bytes.data, bytes.size, at % 3 == 0, &read, &recording));
		bytes.data[at] ^= 1 << at % 8;
		assert_true(recording.incomplete && recording.notes.count);
		assert_true(read.hashes.count >= written.hashes.count / SEGMENTS * (SEGMENTS - 1));
		assert_subsequence(&read.hashes, &written.hashes);
	}
}

/* Puts a chunk with this payload in place of the END chunk, and then ends the trace again. */
static void append_chunk(struct buf *bytes, struct chunk_header header, const struct buf *payload)
{
	struct chunk_header end;

	bytes->size -= sizeof(end);
	memcpy(&end, bytes->data + bytes->size, sizeof(end));
	header.segment = end.segment;
	header.sequence = end.sequence++;

	size_t start = chunk_start(bytes);

	buf_add(bytes, payload->data, payload->size);
	chunk_finish(bytes, start, header);
	chunk_finish(bytes, chunk_start(bytes), end);
}

static struct error *read_with(struct chunk_header header, const struct buf *payload,
			       bool *incomplete)
{
	AUTO_RELEASE(digest) struct digest written = DIGEST, read = DIGEST;
	AUTO_RELEASE(buf) struct buf bytes = write_random(3, 3, &written);
	AUTO_RELEASE(recording) struct recording recording = { 0 };

	append_chunk(&bytes, header, payload);
	TRY(read_bytes(bytes.data, bytes.size, false, &read, &recording));
	assert_int_equal(read.hashes.count, written.hashes.count);
	*incomplete = recording.incomplete;
	return NULL;
}

TEST(additions_are_skipped_unless_required)
{
	struct buf optional = { (char[]){ 2 * 30, 1, 'x' }, 3, 0 };
	struct buf required = { (char[]){ 2 * 30 + 1, 1, 'x' }, 3, 0 };
	bool incomplete = true;

	assert_ok(read_with((struct chunk_header){ .kind = 99 }, &required, &incomplete));
	assert_false(incomplete);
	assert_ok(read_with((struct chunk_header){ .kind = CHUNK_TABLES }, &optional, &incomplete));
	assert_false(incomplete);
	assert_error(read_with((struct chunk_header){ .kind = 99, .flags = CHUNK_REQUIRED },
			       &optional, &incomplete),
		     "newer version");
	assert_error(
		read_with((struct chunk_header){ .kind = CHUNK_TABLES }, &required, &incomplete),
		"newer version");
}

TEST(a_part_that_claims_100_gb_is_refused)
{
	for (char id = 0; id < 24; id++) {
		AUTO_RELEASE(buf) struct buf body = { 0 }, payload = { 0 };
		bool incomplete = false;

		buf_varint(&body, 100 * GIB);
		buf_add(&body, "\1\0\0\0", 4);
		buf_add(&payload, (char[]){ (char)(2 * id), (char)body.size }, 2);
		buf_add(&payload, body.data, body.size);
		assert_ok(read_with((struct chunk_header){ .kind = CHUNK_TABLES }, &payload,
				    &incomplete));
		assert_true(incomplete);
	}
}

TEST(other_files_get_a_clear_error)
{
	AUTO_RELEASE(digest) struct digest read = DIGEST;
	AUTO_RELEASE(recording) struct recording recording = { 0 };
	const char text[] = "#!/bin/sh\necho this is longer than a header and the first chunk's\n";

	assert_error(read_bytes(text, sizeof(text), false, &read, &recording),
		     "neither a trace nor");
	assert_error(read_bytes(text, 0, false, &read, &recording), "is empty");
	assert_error(read_bytes(TRACE_MAGIC "\2\0\0\0....", 16, false, &read, &recording),
		     "has trace format 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_recordings_come_back_exactly),
		cmocka_unit_test(a_cut_at_any_byte_gives_what_came_before),
		cmocka_unit_test(a_changed_byte_costs_at_most_one_segment),
		cmocka_unit_test(additions_are_skipped_unless_required),
		cmocka_unit_test(a_part_that_claims_100_gb_is_refused),
		cmocka_unit_test(other_files_get_a_clear_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
