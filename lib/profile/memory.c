#include "lib/profile/memory.h"

#include <linux/perf_event.h>

/* By bit. */
static const char *const ops[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC" };
static const char *const snoops[] = { "N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };
static const char *const tlbs[] = { "N/A", NULL, NULL, "L1", "L2", "Walker", "Fault" };
static const char *const blocks[] = { NULL, "Data", "Addr" };
static const char *const old_levels[] = {
	[3] = "L1",
	"LFB/MAB",
	"L2",
	"L3",
	"Local RAM",
	"Remote RAM (1 hop)",
	"Remote RAM (2 hops)",
	"Remote Cache (1 hop)",
	"Remote Cache (2 hops)",
	"I/O",
	"Uncached",
};

/* By number. */
static const char *const levels[16] = {
	[1] = "L1",	  "L2",	 "L3",	"L4",	     "L2 MHB",	"Memory-side Cache",
	[8] = "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
	"PMEM",
};
static const char *const hops[8] = {
	[1] = "core, same node",
	"node, same socket",
	"socket, same board",
	"board",
};

/* Returns false, having appended "N/A", if no bit with a name is set. */
static bool add_bits(struct buf *out, u64 bits, const char *const *names, size_t count,
		     const char *joint)
{
	size_t start = out->size;

	for (size_t bit = 0; bit < count; bit++) {
		if (bits & BIT(bit) && names[bit])
			buf_printf(out, "%s%s", out->size > start ? joint : "", names[bit]);
	}
	if (out->size > start)
		return true;
	buf_str(out, "N/A");
	return false;
}

static void add_level(struct buf *out, union perf_mem_data_src source)
{
	if (source.mem_lvl_num && source.mem_lvl_num != PERF_MEM_LVLNUM_NA) {
		buf_str(out, source.mem_remote ? "Remote " : "");
		if (hops[source.mem_hops])
			buf_printf(out, "%s ", hops[source.mem_hops]);
		if (levels[source.mem_lvl_num])
			buf_str(out, levels[source.mem_lvl_num]);
		else
			buf_printf(out, "Unknown level %d", (int)source.mem_lvl_num);
	} else if (!add_bits(out, source.mem_lvl, old_levels, ARRAY_SIZE(old_levels), " or ")) {
		return;
	}
	buf_str(out, source.mem_lvl & PERF_MEM_LVL_HIT	? " hit" :
		     source.mem_lvl & PERF_MEM_LVL_MISS ? " miss" :
							  "");
}

void memory_describe(struct buf *out, enum memory_part part, u64 data_src)
{
	enum { OLD_SNOOP_BITS = 5 };
	union perf_mem_data_src source = { .val = data_src };

	switch (part) {
	case MEMORY_OP:
		buf_str(out, source.mem_op ? ops[__builtin_ctz(source.mem_op)] : "No");
		break;
	case MEMORY_LEVEL:
		add_level(out, source);
		break;
	case MEMORY_SNOOP:
		add_bits(out, source.mem_snoop | source.mem_snoopx << OLD_SNOOP_BITS, snoops,
			 ARRAY_SIZE(snoops), " or ");
		break;
	case MEMORY_TLB:
		add_bits(out, source.mem_dtlb, tlbs, ARRAY_SIZE(tlbs), " or ");
		buf_str(out, source.mem_dtlb & PERF_MEM_TLB_HIT ? " hit" : "");
		buf_str(out, source.mem_dtlb & PERF_MEM_TLB_MISS ? " miss" : "");
		break;
	case MEMORY_LOCK:
		buf_str(out, source.mem_lock & PERF_MEM_LOCK_NA	    ? "N/A" :
			     source.mem_lock & PERF_MEM_LOCK_LOCKED ? "Yes" :
								      "No");
		break;
	default:
		add_bits(out, source.mem_blk & PERF_MEM_BLK_NA ? 0 : source.mem_blk, blocks,
			 ARRAY_SIZE(blocks), " ");
	}
}
