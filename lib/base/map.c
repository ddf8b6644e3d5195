#include "lib/base/map.h"

#include <xxhash.h>

u64 hash_bytes(const void *data, size_t size)
{
	return XXH3_64bits(data, size);
}
