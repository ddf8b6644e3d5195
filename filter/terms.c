#include "filter/terms.h"

#include <linux/perf_event.h>
#include <strings.h>

/* Every field of flags in data_src has this one first. */
enum { FLAG_NA = 1 };

static u32 flags(u32 value)
{
	return value;
}

static u32 flags_or_na(u32 value)
{
	return value & ~FLAG_NA ?: FLAG_NA;
}

static u32 enumerated(u32 value)
{
	return BIT(value);
}

/* clang-format off */
#define FLAG(text, flag) { text, flag, flag }
#define CHOICE(text, number) { text, BIT(number), number }
#define NAMES(...) (const struct name[]){ __VA_ARGS__, { 0 } }
/* clang-format on */

static const struct vocabulary operations = {
	NAMES(FLAG("na", FLAG_NA), FLAG("load", PERF_MEM_OP_LOAD), FLAG("store", PERF_MEM_OP_STORE),
	      FLAG("pfetch", PERF_MEM_OP_PFETCH), FLAG("exec", PERF_MEM_OP_EXEC)),
	.properties = flags_or_na,
};

enum { SNOOP_WIDTH = 5 };

static const struct vocabulary snoops = {
	NAMES(FLAG("na", FLAG_NA), FLAG("none", PERF_MEM_SNOOP_NONE),
	      FLAG("hit", PERF_MEM_SNOOP_HIT), FLAG("miss", PERF_MEM_SNOOP_MISS),
	      FLAG("hitm", PERF_MEM_SNOOP_HITM), FLAG("fwd", PERF_MEM_SNOOPX_FWD << SNOOP_WIDTH),
	      FLAG("peer", PERF_MEM_SNOOPX_PEER << SNOOP_WIDTH)),
	.properties = flags_or_na,
};

static const struct vocabulary remotes = {
	NAMES(FLAG("remote", PERF_MEM_REMOTE_REMOTE)),
	.properties = flags,
};

/* Intel reports an access that is known to be unlocked as 0. */
static const struct vocabulary locks = {
	NAMES(FLAG("na", FLAG_NA), FLAG("locked", PERF_MEM_LOCK_LOCKED)),
	.properties = flags,
};

static const struct vocabulary blocks = {
	NAMES(FLAG("na", FLAG_NA), FLAG("by_data", PERF_MEM_BLK_DATA),
	      FLAG("by_addr", PERF_MEM_BLK_ADDR)),
	.properties = flags_or_na,
};

static int hops_rank(u32 value)
{
	return value ? (int)value : NO_RANK;
}

static const struct vocabulary hops = {
	NAMES(CHOICE("hops0", PERF_MEM_HOPS_0), CHOICE("hops1", PERF_MEM_HOPS_1),
	      CHOICE("hops2", PERF_MEM_HOPS_2), CHOICE("hops3", PERF_MEM_HOPS_3)),
	.properties = enumerated,
	.rank = hops_rank,
};

static const struct vocabulary modes = {
	NAMES(CHOICE("kernel", PERF_RECORD_MISC_KERNEL), CHOICE("user", PERF_RECORD_MISC_USER)),
	.properties = enumerated,
};

/* The first five are the kernel's own flags. */
enum {
	TLB_NA = PERF_MEM_TLB_NA,
	TLB_HIT = PERF_MEM_TLB_HIT,
	TLB_MISS = PERF_MEM_TLB_MISS,
	TLB_WALK = PERF_MEM_TLB_WK,
	TLB_FAULT = PERF_MEM_TLB_OS,
	TLB_L1_HIT = 0x100,
	TLB_L1_MISS = 0x200,
	TLB_L2_HIT = 0x400,
	TLB_L2_MISS = 0x800,
};

enum { TLB_IN_L1 = 1, TLB_PAST_L1, TLB_PAST_L2, TLB_IN_OS };

static u32 tlb_properties(u32 value)
{
	bool hit = value & TLB_HIT, miss = value & TLB_MISS;
	bool l1 = value & PERF_MEM_TLB_L1, l2 = value & PERF_MEM_TLB_L2;
	bool further = l2 || value & (TLB_WALK | TLB_FAULT);

	return flags_or_na(value) | (hit && l1 ? TLB_L1_HIT : 0) | (hit && l2 ? TLB_L2_HIT : 0) |
	       (miss || (further && !l1) ? TLB_L1_MISS : 0) | (miss && further ? TLB_L2_MISS : 0);
}

static int tlb_rank(u32 value)
{
	u32 has = tlb_properties(value);

	if (has & TLB_FAULT)
		return TLB_IN_OS;
	if (has & (TLB_L2_MISS | TLB_WALK))
		return TLB_PAST_L2;
	if (has & TLB_L1_MISS)
		return TLB_PAST_L1;
	return has & TLB_L1_HIT ? TLB_IN_L1 : NO_RANK;
}

static const struct vocabulary tlbs = {
	NAMES({ "na", TLB_NA, 0 }, { "l1_hit", TLB_L1_HIT, TLB_IN_L1 },
	      { "l1_miss", TLB_L1_MISS, TLB_PAST_L1 }, { "l2_hit", TLB_L2_HIT, TLB_PAST_L1 },
	      { "l2_miss", TLB_L2_MISS, TLB_PAST_L2 }, { "any_hit", TLB_HIT, TLB_PAST_L1 },
	      { "any_miss", TLB_MISS, TLB_PAST_L2 }, { "walk", TLB_WALK, TLB_PAST_L2 },
	      { "fault", TLB_FAULT, TLB_IN_OS }, { "os", TLB_FAULT, TLB_IN_OS }),
	.properties = tlb_properties,
	.rank = tlb_rank,
};

/* Level numbers that Debian 12's headers lack. */
enum { LEVEL_L2_MISS_BUFFER = 5, LEVEL_MEMORY_SIDE_CACHE = 6, LEVEL_UNCACHED = 8 };
/* The older bits, from PERF_MEM_LVL_L1 to PERF_MEM_LVL_UNC. */
enum { OLD_LEVEL_SKIP = 3, OLD_LEVEL_WIDTH = 11 };
enum { AT_L1 = 1, AT_LFB, AT_L2, AT_L3, AT_L4, AT_RAM, AT_CXL, AT_IO };

static u32 level_number(u32 value)
{
	static const struct {
		u32 bits, number;
	} nearest_first[] = {
		{ PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1 },
		{ PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB },
		{ PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2 },
		{ PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3 },
		{ PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, PERF_MEM_LVLNUM_ANY_CACHE },
		{ PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
		  PERF_MEM_LVLNUM_RAM },
		{ PERF_MEM_LVL_IO, PERF_MEM_LVLNUM_IO },
		{ PERF_MEM_LVL_UNC, LEVEL_UNCACHED },
	};
	u32 number = value >> OLD_LEVEL_WIDTH;

	if (number && number != PERF_MEM_LVLNUM_NA)
		return number;
	for (size_t i = 0; i < ARRAY_SIZE(nearest_first); i++) {
		if (value << OLD_LEVEL_SKIP & nearest_first[i].bits)
			return nearest_first[i].number;
	}
	return PERF_MEM_LVLNUM_NA;
}

static u32 level_properties(u32 value)
{
	return BIT(level_number(value));
}

static int level_rank(u32 value)
{
	static const u8 distances[PERF_MEM_LVLNUM_NA + 1] = {
		[PERF_MEM_LVLNUM_L1] = AT_L1,	 [PERF_MEM_LVLNUM_LFB] = AT_LFB,
		[PERF_MEM_LVLNUM_L2] = AT_L2,	 [LEVEL_L2_MISS_BUFFER] = AT_L2,
		[PERF_MEM_LVLNUM_L3] = AT_L3,	 [PERF_MEM_LVLNUM_ANY_CACHE] = AT_L3,
		[PERF_MEM_LVLNUM_L4] = AT_L4,	 [LEVEL_MEMORY_SIDE_CACHE] = AT_L4,
		[PERF_MEM_LVLNUM_RAM] = AT_RAM,	 [PERF_MEM_LVLNUM_CXL] = AT_CXL,
		[PERF_MEM_LVLNUM_PMEM] = AT_CXL, [PERF_MEM_LVLNUM_IO] = AT_IO,
		[LEVEL_UNCACHED] = AT_IO,
	};

	return distances[level_number(value)] ?: NO_RANK;
}

/* clang-format off */
#define LEVEL(text, number, rank) { text, BIT(PERF_MEM_LVLNUM_##number), rank }
/* clang-format on */

static const struct vocabulary levels = {
	NAMES(LEVEL("na", NA, 0), LEVEL("l1", L1, AT_L1), LEVEL("lfb", LFB, AT_LFB),
	      LEVEL("l2", L2, AT_L2), LEVEL("l3", L3, AT_L3), LEVEL("any_cache", ANY_CACHE, AT_L3),
	      LEVEL("l4", L4, AT_L4), LEVEL("ram", RAM, AT_RAM), LEVEL("cxl", CXL, AT_CXL),
	      LEVEL("pmem", PMEM, AT_CXL), LEVEL("io", IO, AT_IO)),
	.properties = level_properties,
	.rank = level_rank,
	.bits = { PERF_MEM_LVL_SHIFT + OLD_LEVEL_SKIP, OLD_LEVEL_WIDTH, PERF_MEM_LVLNUM_SHIFT, 4 },
};

/* clang-format off */
#define BITS(from, count) .bits = { .shift = (from), .width = (count) }
#define MEMORY(field, count) TERM_NAMED, COL_DATA_SRC, BITS(PERF_MEM_##field##_SHIFT, count)

const struct term terms[] = {
	{ "ip", TERM_CODE, SOURCE_IP, .help = "the address of the instruction" },
	{ "addr", TERM_DATA, COL_ADDR, .help = "the address of the data" },
	{ "phys_addr", TERM_NUMBER, COL_PHYS_ADDR, .help = "its physical address" },
	{ "code_pgsz", TERM_NUMBER, COL_CODE_PAGE_SIZE, .help = "the size of the page at ip" },
	{ "data_pgsz", TERM_NUMBER, COL_DATA_PAGE_SIZE, .help = "the size of the page at addr" },
	{ "stack", TERM_STACK, COL_STACK, .help = "every frame: stack has sym(\"malloc\")" },
	{ "mode", TERM_NAMED, COL_MODE, BITS(0, 3), .help = "the processor's mode",
	  .vocabulary = &modes },
	{ "pid", TERM_NUMBER, SOURCE_PID, BITS(0, 32), .help = "the process" },
	{ "tid", TERM_NUMBER, SOURCE_TID, BITS(0, 32), .help = "the thread" },
	{ "common_pid", TERM_NUMBER, SOURCE_TID, BITS(0, 32) },
	{ "comm", TERM_TEXT, SOURCE_COMM, .help = "the thread's name" },
	{ "common_comm", TERM_TEXT, .source = SOURCE_COMM },
	{ "uid", TERM_USER, COL_UID, BITS(0, 32), .help = "the real user, by number or name" },
	{ "gid", TERM_GROUP, COL_GID, BITS(0, 32), .help = "the real group, by number or name" },
	{ "cgroup", TERM_TEXT, COL_CGROUP, .help = "the path of the thread's cgroup" },
	{ "cpu", TERM_NUMBER, COL_CPU, BITS(0, 31), .help = "the CPU" },
	{ "common_cpu", TERM_NUMBER, COL_CPU, BITS(0, 31) },
	{ "time", TERM_TIME, COL_TIME, .help = "the time, in ns on the trace's clock" },
	{ "period", TERM_PERIOD, COL_PERIOD, .help = "the events or ns that the sample stands for" },
	{ "id", TERM_NUMBER, COL_ID, .help = "the kernel's id of the event" },
	{ "txn", TERM_NUMBER, COL_TRANSACTION, .help = "the flags of an aborted transaction" },
	{ "weight", TERM_NUMBER, COL_WEIGHT, .help = "the cost of the access" },
	{ "weight1", TERM_NUMBER, COL_WEIGHT, BITS(0, 32), .help = "the first of three weights" },
	{ "weight2", TERM_NUMBER, COL_WEIGHT, BITS(32, 16), .help = "the second" },
	{ "ins_lat", TERM_NUMBER, COL_WEIGHT, BITS(32, 16) },
	{ "weight3", TERM_NUMBER, COL_WEIGHT, BITS(48, 16), .help = "the third" },
	{ "retire_lat", TERM_NUMBER, COL_WEIGHT, BITS(48, 16) },
	{ "p_stage_cyc", TERM_NUMBER, COL_WEIGHT, BITS(48, 16) },
	{ "mem_op", MEMORY(OP, 5), .help = "the kind of access",
	  .vocabulary = &operations, .from_faults = true },
	{ "mem_lvl", MEMORY(LVLNUM, 4), .help = "what served it",
	  .vocabulary = &levels },
	{ "mem_lvlnum", MEMORY(LVLNUM, 4), .vocabulary = &levels },
	{ "mem_dtlb", MEMORY(TLB, 7), .help = "its translation",
	  .vocabulary = &tlbs, .from_faults = true },
	{ "mem_snoop", TERM_NAMED, COL_DATA_SRC,
	  { PERF_MEM_SNOOP_SHIFT, SNOOP_WIDTH, PERF_MEM_SNOOPX_SHIFT, 2 }, .help = "its snoop",
	  .vocabulary = &snoops },
	{ "mem_remote", MEMORY(REMOTE, 1), .help = "whether another node served it",
	  .vocabulary = &remotes },
	{ "mem_lock", MEMORY(LOCK, 2), .help = "whether it was locked",
	  .vocabulary = &locks },
	{ "mem_blk", MEMORY(BLK, 3), .help = "what blocked it",
	  .vocabulary = &blocks },
	{ "mem_hops", MEMORY(HOPS, 3), .help = "how far it went",
	  .vocabulary = &hops },
	{ 0 },
};
/* clang-format on */

const struct term *term_find(const char *name)
{
	static const char prefix[] = "sample.";

	if (strncasecmp(name, prefix, strlen(prefix)) == 0)
		name += strlen(prefix);
	for (const struct term *term = terms; term->name; term++) {
		if (strcasecmp(term->name, name) == 0)
			return term;
	}
	return NULL;
}

const struct name *term_find_name(const struct term *term, const char *text)
{
	if (!term->vocabulary)
		return NULL;
	for (const struct name *name = term->vocabulary->names; name->text; name++) {
		if (strcasecmp(name->text, text) == 0)
			return name;
	}
	return NULL;
}

void term_list_names(const struct term *term, struct buf *out)
{
	for (const struct name *name = term->vocabulary->names; name->text; name++)
		buf_printf(out, "%s%s", name->text, name[1].text ? ", " : "");
}

enum column source_column(int source)
{
	if (source < COLUMNS)
		return source;
	return source == SOURCE_IP ? COL_STACK : COL_THREAD;
}
