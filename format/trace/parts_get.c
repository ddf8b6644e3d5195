#include "format/trace/parts.h"

struct error *parts_index(struct cursor *payload, u32 known, struct parts *parts)
{
	parts->present = 0;
	while (cursor_left(payload)) {
		u64 tag = cursor_varint(payload), id = tag >> 1;
		struct cursor body = cursor_slice(payload, cursor_varint(payload));

		if (id < known) {
			parts->bodies[id] = body;
			parts->present |= BIT(id);
		} else if (tag & 1 && !payload->overrun) {
			return error_new(
				"it has a part (%llu) that only a newer version of trc reads", id);
		}
	}
	return NULL;
}

static bool get_block(struct coder *coder, struct cursor *in, void *out, size_t size)
{
	u64 stored = cursor_varint(in);
	const u8 *data = cursor_bytes(in, stored);

	if (in->overrun)
		return false;
	if (stored == size) {
		memcpy(out, data, size);
	} else if (stored == 1) {
		memset(out, *data, size);
	} else {
		if (!coder->decompressor)
			coder->decompressor = ZSTD_createDCtx();
		return ZSTD_decompressDCtx(coder->decompressor, out, size, data, stored) == size;
	}
	return true;
}

bool part_get_bytes(struct coder *coder, const struct parts *parts, u32 id, struct buf *out)
{
	out->size = 0;
	if (!(parts->present & BIT(id)))
		return true;

	struct cursor in = parts->bodies[id];
	u64 size = cursor_varint(&in);

	if (size > PART_MAX_BYTES || !get_block(coder, &in, buf_reserve(out, size), size))
		return false;
	out->size = size;
	return true;
}

u64 part_count(const struct parts *parts, u32 id)
{
	if (!(parts->present & BIT(id)))
		return 0;

	struct cursor in = parts->bodies[id];

	return cursor_varint(&in);
}

bool part_has_lanes(const struct parts *parts, u32 id)
{
	if (!(parts->present & BIT(id)))
		return false;

	struct cursor in = parts->bodies[id];

	cursor_varint(&in);
	return cursor_u8(&in) == SHAPE_LANES;
}

/* `width` is a constant at each call, so that the loop is unrolled and vectorized. */
static inline __attribute__((always_inline)) void join(const u8 *restrict planes, int width,
						       u64 *restrict numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		u32 low = 0, high = 0;

		for (int byte = 0; byte < width; byte++) {
			if (byte < 4)
				low |= (u32)planes[byte * count + i] << 8 * byte;
			else
				high |= (u32)planes[byte * count + i] << 8 * (byte - 4);
		}
		numbers[i] = (u64)high << 32 | low;
	}
}

static bool get_planes(struct coder *coder, struct cursor *in, u64 *numbers, size_t count)
{
	u8 width = cursor_u8(in);

	if (width > sizeof(u64))
		return false;

	u8 *planes = (u8 *)buf_reserve(&coder->planes, sizeof(u64) * count);

	for (int byte = 0; byte < width; byte++) {
		if (!get_block(coder, in, planes + byte * count, count))
			return false;
	}
	if (width > 4)
		memset(planes + width * count, 0, (sizeof(u64) - width) * count);
	switch (width) {
	case 0:
		join(planes, 0, numbers, count);
		break;
	case 1:
		join(planes, 1, numbers, count);
		break;
	case 2:
		join(planes, 2, numbers, count);
		break;
	case 3:
		join(planes, 3, numbers, count);
		break;
	case 4:
		join(planes, 4, numbers, count);
		break;
	default:
		join(planes, 8, numbers, count);
	}
	return true;
}

static bool get_plain(struct coder *coder, struct cursor *in, u64 *values, size_t count)
{
	u64 base = cursor_varint(in);
	int shift = cursor_u8(in) % 64;

	if (cursor_left(in) == 1 && *in->at == 0) {
		for (size_t i = 0; i < count; i++)
			values[i] = base;
		return true;
	}
	if (!get_planes(coder, in, values, count))
		return false;
	for (size_t i = 0; (base || shift) && i < count; i++)
		values[i] = base + (values[i] << shift);
	return true;
}

static u64 unzigzag(u64 number)
{
	return number >> 1 ^ -(number & 1);
}

static bool get_steps(struct coder *coder, struct cursor *in, const u64 *lanes, u64 *values,
		      size_t count)
{
	u64 previous = cursor_varint(in), step = cursor_varint(in), last[LANES];
	int shift = cursor_u8(in) % 64;
	bool seen[LANES] = { false };

	if (!get_planes(coder, in, values, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		size_t lane = lanes ? lanes[i] % LANES : 0;

		if (lanes && seen[lane])
			previous = last[lane];
		previous += step + (unzigzag(values[i]) << shift);
		values[i] = previous;
		if (lanes) {
			seen[lane] = true;
			last[lane] = previous;
		}
	}
	return true;
}

static bool get_ids(struct coder *coder, struct cursor *in, u64 *values, size_t count)
{
	u64 highest = cursor_varint(in), old_count = cursor_varint(in);

	/* With room for as many as there could be, the loop needs no check. */
	vec_extend(&coder->old_ids, count + 1);
	if (old_count > count || !get_planes(coder, in, values, count) ||
	    !get_planes(coder, in, coder->old_ids.items, old_count))
		return false;

	const u64 *old = coder->old_ids.items;

	for (size_t i = 0; i < count; i++) {
		u64 rise = values[i], is_old = -(u64)(rise == 0);

		highest += rise;
		values[i] = (*old & is_old) | (highest & ~is_old);
		old += !rise;
	}
	return old == coder->old_ids.items + old_count;
}

bool part_get_numbers(struct coder *coder, const struct parts *parts, u32 id, const u64 *lanes,
		      u64 *values, size_t count)
{
	if (!(parts->present & BIT(id))) {
		memset(values, 0, count * sizeof(*values));
		return true;
	}

	struct cursor in = parts->bodies[id];
	bool sound = cursor_varint(&in) == count;

	switch (cursor_u8(&in)) {
	case SHAPE_PLAIN:
		sound = sound && get_plain(coder, &in, values, count);
		break;
	case SHAPE_STEPS:
		sound = sound && get_steps(coder, &in, NULL, values, count);
		break;
	case SHAPE_LANES:
		sound = sound && lanes && get_steps(coder, &in, lanes, values, count);
		break;
	case SHAPE_IDS:
		sound = sound && get_ids(coder, &in, values, count);
		break;
	default:
		sound = false;
	}
	return sound && !in.overrun;
}
