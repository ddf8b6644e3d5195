#include "format/trace/parts.h"

/* Below this, a zstd frame's own header outweighs what it could save. */
#define MIN_COMPRESSIBLE 24
#define PROBES 63

void coder_release(struct coder *coder)
{
	ZSTD_freeCCtx(coder->compressor);
	ZSTD_freeDCtx(coder->decompressor);
	vec_release(&coder->numbers);
	vec_release(&coder->old_ids);
	buf_release(&coder->planes);
	buf_release(&coder->body);
	buf_release(&coder->packed);
}

/* The stored size tells the form: as they are, one byte repeated, or a zstd frame. */
static void put_block(struct coder *coder, const void *data, size_t size)
{
	size_t stored = size;

	if (size > 1 && memcmp(data, (const u8 *)data + 1, size - 1) == 0) {
		stored = 1;
	} else if (size >= MIN_COMPRESSIBLE) {
		size_t bound = ZSTD_compressBound(size);
		char *room = buf_reserve(&coder->packed, bound);

		if (!coder->compressor)
			coder->compressor = ZSTD_createCCtx();

		size_t packed =
			ZSTD_compressCCtx(coder->compressor, room, bound, data, size, coder->level);

		if (!ZSTD_isError(packed) && packed < size) {
			stored = packed;
			data = room;
		}
	}
	buf_varint(&coder->body, stored);
	buf_add(&coder->body, data, stored);
}

static void finish_part(struct coder *coder, struct buf *out, u32 id)
{
	buf_varint(out, id << 1);
	buf_varint(out, coder->body.size);
	buf_add(out, coder->body.data, coder->body.size);
	coder->body.size = 0;
}

void part_put_bytes(struct coder *coder, struct buf *out, u32 id, const void *data, size_t size)
{
	buf_varint(&coder->body, size);
	put_block(coder, data, size);
	finish_part(coder, out, id);
}

/* Byte planes: bytes of one significance have one distribution, which zstd's entropy stage fits. */
static void put_planes(struct coder *coder, const u64 *numbers, size_t count)
{
	u8 *restrict plane = (u8 *)buf_reserve(&coder->planes, count);
	u64 used = 0;

	for (size_t i = 0; i < count; i++)
		used |= numbers[i];

	int width = used ? 8 - __builtin_clzll(used) / 8 : 0;

	buf_char(&coder->body, (char)width);
	for (int byte = 0; byte < width; byte++) {
		for (size_t i = 0; i < count; i++)
			plane[i] = numbers[i] >> 8 * byte;
		put_block(coder, plane, count);
	}
}

static int low_zero_bits(const u64 *numbers, size_t count)
{
	u64 used = 0;

	for (size_t i = 0; i < count; i++)
		used |= numbers[i];
	return used ? __builtin_ctzll(used) : 0;
}

static void put_plain(struct coder *coder, const u64 *values, u64 *numbers, size_t count)
{
	u64 base = UINT64_MAX;

	for (size_t i = 0; i < count; i++)
		base = MIN(base, values[i]);
	for (size_t i = 0; i < count; i++)
		numbers[i] = values[i] - base;

	int shift = low_zero_bits(numbers, count);

	for (size_t i = 0; shift && i < count; i++)
		numbers[i] >>= shift;
	buf_varint(&coder->body, base);
	buf_char(&coder->body, (char)shift);
	put_planes(coder, numbers, count);
}

static int compare_signed(const void *a, const void *b)
{
	return COMPARE(*(const s64 *)a, *(const s64 *)b);
}

/* The median of a few evenly spread numbers. */
static u64 typical(const u64 *numbers, size_t count)
{
	u64 probes[PROBES];

	for (size_t i = 0; i < PROBES; i++)
		probes[i] = numbers[(2 * i + 1) * count / (2 * PROBES)];
	qsort(probes, PROBES, sizeof(*probes), compare_signed);
	return probes[PROBES / 2];
}

static u64 zigzag(s64 number)
{
	return (u64)number << 1 ^ (u64)(number >> 63);
}

/* A lane's first value is taken relative to the value before it, of whatever lane. */
static void differences(const u64 *values, const u64 *lanes, u64 *numbers, size_t count)
{
	u64 last[LANES], previous = values[0];
	bool seen[LANES] = { false };

	for (size_t i = 0; i < count; i++) {
		if (lanes) {
			size_t lane = lanes[i] % LANES;

			previous = seen[lane] ? last[lane] : previous;
			seen[lane] = true;
			last[lane] = values[i];
		}
		numbers[i] = values[i] - previous;
		previous = values[i];
	}
}

static void put_steps(struct coder *coder, const u64 *values, const u64 *lanes, u64 *numbers,
		      size_t count)
{
	differences(values, lanes, numbers, count);

	u64 step = typical(numbers, count);

	numbers[0] = step;
	for (size_t i = 0; i < count; i++)
		numbers[i] -= step;

	int shift = low_zero_bits(numbers, count);

	for (size_t i = 0; i < count; i++)
		numbers[i] = zigzag((s64)numbers[i] >> shift);
	buf_varint(&coder->body, values[0] - step);
	buf_varint(&coder->body, step);
	buf_char(&coder->body, (char)shift);
	put_planes(coder, numbers, count);
}

static void put_ids(struct coder *coder, const u64 *values, u64 *rises, size_t count)
{
	u64 highest = values[0];
	size_t old_count = 0;

	vec_reserve(&coder->old_ids, count);
	for (size_t i = 0; i < count; i++) {
		bool is_new = values[i] > highest;

		rises[i] = is_new ? values[i] - highest : 0;
		highest = is_new ? values[i] : highest;
		coder->old_ids.items[old_count] = values[i];
		old_count += !is_new;
	}
	buf_varint(&coder->body, values[0]);
	buf_varint(&coder->body, old_count);
	put_planes(coder, rises, count);
	put_planes(coder, coder->old_ids.items, old_count);
}

void part_put_numbers(struct coder *coder, struct buf *out, u32 id, enum shape shape,
		      const u64 *values, const u64 *lanes, size_t count)
{
	if (!count)
		return;

	bool constant = memcmp(values, values + 1, (count - 1) * sizeof(*values)) == 0;

	shape = constant ? SHAPE_PLAIN : shape;
	vec_reserve(&coder->numbers, count);
	buf_varint(&coder->body, count);
	buf_char(&coder->body, (char)shape);
	if (shape == SHAPE_PLAIN)
		put_plain(coder, values, coder->numbers.items, constant ? 1 : count);
	else if (shape == SHAPE_IDS)
		put_ids(coder, values, coder->numbers.items, count);
	else
		put_steps(coder, values, shape == SHAPE_LANES ? lanes : NULL, coder->numbers.items,
			  count);
	finish_part(coder, out, id);
}

/* Roughly the bits that the numbers take around their typical value. */
static u64 bits_needed(const u64 *numbers, size_t count)
{
	u64 middle = typical(numbers, count), bits = 0;

	for (size_t i = 0; i < count; i++)
		bits += 63 - __builtin_clzll(zigzag((s64)(numbers[i] - middle)) | 1);
	return bits;
}

enum shape part_choose_shape(const u64 *values, const u64 *lanes, size_t count)
{
	u64 numbers[1024];
	size_t length = MIN(count, ARRAY_SIZE(numbers)), start = (count - length) / 2;
	enum shape best = SHAPE_PLAIN;

	if (!count)
		return best;

	u64 least = bits_needed(values + start, length);

	for (enum shape shape = SHAPE_STEPS; shape <= (lanes ? SHAPE_LANES : SHAPE_STEPS);
	     shape++) {
		differences(values + start, shape == SHAPE_LANES ? lanes + start : NULL, numbers,
			    length);

		u64 bits = bits_needed(numbers, length);

		if (bits < least) {
			least = bits;
			best = shape;
		}
	}
	return best;
}
