/* The structures and numbers of perf's file format, for reading and writing it. Little-endian. */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/base.h"

#define PERFDATA_MAGIC "PERFILE2"
#define PERFDATA_MAGIC_SWAPPED "2ELIFREP"

struct perfdata_section {
	u64 offset, size;
};

/*
 * `attrs` holds entries of `attr_size` bytes: a perf_event_attr, then a section of u64 ids. A
 * section for each set bit of `features` follows the data. In a pipe the header ends after `size`.
 */
struct perfdata_header {
	char magic[8];
	u64 size;
	u64 attr_size;
	struct perfdata_section attrs, data, event_types;
	u64 features[4];
};

enum { PERFDATA_PIPE_HEADER_SIZE = 16 };

/* A string in a feature is a u32 size and that many bytes, padded with NULs. */
enum perfdata_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_BITS = 256,
};

/* Records that perf adds to the kernel's. */
enum perfdata_record {
	PERFDATA_ATTR = 64,
	PERFDATA_EVENT_TYPE,
	PERFDATA_TRACING_DATA, /* its data follows the record */
	PERFDATA_BUILD_ID,
	PERFDATA_FINISHED_ROUND,
	PERFDATA_ID_INDEX,
	PERFDATA_AUXTRACE = 71, /* likewise */
	PERFDATA_EVENT_UPDATE = 78,
	PERFDATA_FEATURE = 80,
	PERFDATA_COMPRESSED,
	PERFDATA_FINISHED_INIT,
	PERFDATA_COMPRESSED2,
};

/* In the header's `misc`: `build_id_size` is set. Otherwise the build-id has 20 bytes. */
#define PERFDATA_MISC_BUILD_ID_SIZE BIT(15)

/* The path follows, padded with NULs. */
struct perfdata_build_id {
	struct perf_event_header header;
	s32 pid;
	u8 build_id[20];
	u8 build_id_size;
	u8 reserved[3];
};
