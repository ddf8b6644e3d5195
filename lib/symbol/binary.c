#include "lib/symbol/binary.h"

#include <errno.h>
#include <sys/resource.h>

#include "lib/symbol/contents.h"
#include "lib/symbol/locate.h"
#include "lib/symbol/lookup.h"
#include "lib/symbol/regular.h"
#include "lib/symbol/vdso.h"

#define OPEN_LIMIT 512

struct binary {
	struct binaries *set;
	struct mapped_file mapped; /* its latest mapping, through which it can be opened again */
	struct contents *contents; /* NULL while it is closed */
	u64 first_mapped_ns;
	struct binary *overwritten; /* what its inode held before */
	struct attachment attachment;
	u64 last_use;
	bool live;
	bool absent; /* it was looked for in vain */
	enum absence why;
};

/* What a mapping says about its file. */
struct binary_key {
	u64 path_hash, identity_hash;
	u64 device, inode, generation;
};

DEFINE_MAP(binary_map, struct binary_key, struct binary *, map_hash_struct, map_equal_structs)

struct binaries {
	struct search_options options;
	struct binary_map known;
	VEC(struct binary *) all, open;
	size_t open_limit;
	u64 uses;
	struct binary nameless[ABSENCES]; /* for all absent files of which nothing else is known */
	struct arena arena;
};

struct binaries *binaries_new(const struct search_options *options)
{
	struct binaries *binaries = NEW(struct binaries);
	struct rlimit files = { 0 };

	if (options)
		binaries->options = *options;
	getrlimit(RLIMIT_NOFILE, &files);
	/* Each takes up to four descriptors, and a command may have two sets. */
	binaries->open_limit = MIN(MAX(files.rlim_cur / 8, 4U), (rlim_t)OPEN_LIMIT);
	for (enum absence why = 0; why < ABSENCES; why++)
		binaries->nameless[why] =
			(struct binary){ .set = binaries, .absent = true, .why = why };
	return binaries;
}

static void detach(struct binary *binary)
{
	if (binary->attachment.release)
		binary->attachment.release(binary->attachment.data);
	binary->attachment = (struct attachment){ 0 };
}

static void close_binary(struct binary *binary)
{
	detach(binary);
	contents_free(MOVE(binary->contents));
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	vec_for_each(binary, &binaries->all)
		close_binary(*binary);
	for (enum absence why = 0; why < ABSENCES; why++)
		detach(&binaries->nameless[why]);
	vec_release(&binaries->all);
	vec_release(&binaries->open);
	binary_map_release(&binaries->known);
	arena_release(&binaries->arena);
	free(binaries);
}

static void close_idle(struct binaries *binaries)
{
	while (binaries->open.count >= binaries->open_limit) {
		struct binary **idlest = binaries->open.items;

		vec_for_each(binary, &binaries->open) {
			if ((*binary)->last_use < (*idlest)->last_use)
				idlest = binary;
		}
		/* The hash is what it will be known by when it is opened again. */
		if ((*idlest)->live)
			binary_identity(*idlest);
		close_binary(*idlest);
		*idlest = vec_last(&binaries->open);
		binaries->open.count--;
	}
}

static struct binary_key key_of(const struct mapped_file *mapped)
{
	struct binary_key key = { .path_hash = hash_string(mapped->path),
				  .identity_hash = map_hash_struct(mapped->identity) };

	if (mapping_is_vdso(mapped)) {
		key.inode = vdso_is_native(mapped);
	} else if (!mapped->identity.build_id_size) {
		key.device = (u64)mapped->major << 32 | mapped->minor;
		key.inode = mapped->inode;
		key.generation = mapped->inode_generation;
	}
	return key;
}

static struct binary *add_binary(struct binaries *binaries, const struct mapped_file *mapped)
{
	struct binary *binary = arena_alloc(&binaries->arena, sizeof(*binary));

	binary->set = binaries;
	binary->mapped = *mapped;
	binary->first_mapped_ns = mapped->time_ns;
	binary->mapped.path = arena_strdup(&binaries->arena, mapped->path);
	vec_push(&binaries->all, binary);
	return binary;
}

/* Takes over `file`, which may be NULL. */
static void open_binary(struct binary *binary, struct elf_file *file)
{
	struct binaries *binaries = binary->set;

	binary->contents = contents_new(&binaries->options, &binary->mapped, binary->live, file);
	binary->absent = !binary->contents;
	binary->last_use = ++binaries->uses;
	if (binary->contents)
		vec_push(&binaries->open, binary);
}

static struct binary *mapped_again(struct binary *binary, const struct mapped_file *mapped)
{
	binary->first_mapped_ns = MIN(binary->first_mapped_ns, mapped->time_ns);
	if (mapped->time_ns >= binary->mapped.time_ns) {
		binary->mapped.pid = mapped->pid;
		binary->mapped.time_ns = mapped->time_ns;
		binary->mapped.start = mapped->start;
		binary->mapped.size = mapped->size;
	}
	binary->last_use = ++binary->set->uses;
	return binary;
}

static bool is_same_build(struct binary *binary, struct elf_file *file)
{
	return identity_matches(&binary->mapped.identity, elf_file_identify(file));
}

/*
 * Which of the binaries that a key has stood for is behind a mapping, if that is clear without
 * looking for the file. Mappings come in any order, and an inode may hold one build after another.
 */
static struct binary *recognize(struct binary *newest, const struct mapped_file *mapped)
{
	const struct elf_file *held = newest->contents ? newest->contents->file : NULL;

	if (mapped->identity.build_id_size)
		return held && elf_file_intact(held) ? newest : NULL;
	for (struct binary *binary = newest; binary && mapped->time_ns <= binary->mapped.time_ns;
	     binary = binary->overwritten) {
		if (mapped->time_ns >= binary->first_mapped_ns)
			return binary;
	}
	if (!held || elf_file_changed(held) ||
	    (mapped->time_ns && file_time_ns(held->status.st_ctim) > mapped->time_ns))
		return NULL;
	return newest;
}

struct binary *binaries_live(struct binaries *binaries, const struct mapped_file *mapped)
{
	struct binary_key key = key_of(mapped);
	struct binary **slot = binary_map_find(&binaries->known, key);
	struct binary *binary = slot ? *slot : NULL;
	struct binary *known = binary ? recognize(binary, mapped) : NULL;
	bool by_build = mapped->identity.build_id_size;
	enum absence why;

	if (known)
		return mapped_again(known, mapped);
	close_idle(binaries);

	struct elf_file *file = locate_live(mapped, &why);

	if (!file && !by_build)
		return &binaries->nameless[why];
	if (!file && binary)
		return binary;
	if (!binary || binary->contents || !is_same_build(binary, file)) {
		struct binary *old = binary;

		binary = *binary_map_slot(&binaries->known, key) = add_binary(binaries, mapped);
		binary->overwritten = old;
	}
	detach(binary);
	binary->live = true;
	binary->why = why;
	open_binary(mapped_again(binary, mapped), file);
	return binary;
}

struct binary *binaries_recorded(struct binaries *binaries, const struct mapped_file *mapped)
{
	struct binary **slot = binary_map_slot(&binaries->known, key_of(mapped));

	if (!*slot)
		*slot = add_binary(binaries, mapped);
	(*slot)->last_use = ++binaries->uses;
	close_idle(binaries);
	return *slot;
}

struct error *binaries_open(struct binaries *binaries, const char *path, struct binary **out)
{
	struct elf_file *file = elf_file_open(path);

	if (!file)
		return errno == ENOEXEC ? error_new("%s is not an ELF program or library", path) :
					  error_errno("cannot open %s", path);

	/* Its debug file lies beside the file itself, not beside a link to it. */
	AUTO_FREE char *real_path = realpath(path, NULL);

	close_idle(binaries);
	*out = add_binary(binaries, &(struct mapped_file){ .path = real_path ?: path });
	(*out)->live = true;
	open_binary(*out, file);
	return NULL;
}

struct contents *binary_contents(struct binary *binary)
{
	binary->last_use = ++binary->set->uses;
	if (likely(binary->contents) || binary->absent)
		return binary->contents;

	struct elf_file *file = binary->live ? locate_live(&binary->mapped, &binary->why) : NULL;

	if (file && !is_same_build(binary, file))
		elf_file_free(MOVE(file));
	if (!file && (!binary->live || identity_known(&binary->mapped.identity)))
		file = locate_recorded(&binary->set->options, &binary->mapped, &binary->why);
	open_binary(binary, file);
	return binary->contents;
}

static struct elf_file *file_of(struct binary *binary)
{
	struct contents *contents = binary_contents(binary);

	return contents ? contents->file : NULL;
}

static Elf *handle_of(const struct elf_file *file)
{
	return file && elf_file_intact(file) ? file->elf : NULL;
}

Elf *binary_elf(struct binary *binary)
{
	return handle_of(file_of(binary));
}

bool binary_is_other_format(struct binary *binary)
{
	return !binary->mapped.identity.build_id_size && !binary_contents(binary) &&
	       binary->why == ABSENT_OTHER_FORMAT;
}

Elf *binary_debug_elf(struct binary *binary)
{
	struct contents *contents = binary_contents(binary);

	return contents ? handle_of(contents_debug(contents)) : NULL;
}

const struct identity *binary_identity(struct binary *binary)
{
	struct identity *identity = &binary->mapped.identity;

	if (!identity_known(identity) && file_of(binary))
		*identity = *elf_file_identify(binary->contents->file);
	return identity;
}

const char *binary_advice(struct binary *binary)
{
	static const char *const absences[ABSENCES] = {
		[ABSENT_GONE] = "the file was not found; give a copy with --symfs",
		[ABSENT_REPLACED] = "the file at that path is another build; "
				    "give a copy of the recorded one with --symfs",
		[ABSENT_DENIED] = "the file could not be read; run as a user who may read it",
		[ABSENT_UNPROVEN] = "the recording does not say which build it was; "
				    "vouch for a copy with --symfs",
		[ABSENT_OTHER_FORMAT] = "the file is not ELF; have its runtime write a perf map",
	};
	struct contents *contents = binary_contents(binary);

	if (!contents)
		return absences[binary->why];
	if (contents->file && !elf_file_intact(contents->file))
		return absences[ABSENT_REPLACED];
	if (!contents_is_stripped(contents))
		return NULL;
	if (mapping_is_vdso(&binary->mapped))
		return "the kernel exports few of its symbols; install the kernel's debug package";
	return "it is stripped; install its debug package or set DEBUGINFOD_URLS";
}

bool binary_vaddr(struct binary *binary, u64 file_offset, u64 *vaddr)
{
	struct contents *contents = binary_contents(binary);

	for (size_t i = 0; contents && i < contents->segments.count; i++) {
		const struct segment *segment = &contents->segments.items[i];

		if (file_offset - segment->file_offset < segment->size) {
			*vaddr = file_offset - segment->file_offset + segment->vaddr;
			return true;
		}
	}
	return false;
}

bool binary_file_offset(struct binary *binary, u64 vaddr, u64 *file_offset)
{
	struct contents *contents = binary_contents(binary);

	for (size_t i = 0; contents && i < contents->segments.count; i++) {
		const struct segment *segment = &contents->segments.items[i];

		if (vaddr - segment->vaddr < segment->size) {
			*file_offset = vaddr - segment->vaddr + segment->file_offset;
			return true;
		}
	}
	return false;
}

bool binary_find_function(struct binary *binary, u64 file_offset, struct found_symbol *found)
{
	u64 vaddr;

	if (!binary_vaddr(binary, file_offset, &vaddr) ||
	    !contents_find_function(binary->contents, vaddr, found))
		return false;
	found->start += file_offset - vaddr;
	return true;
}

bool binary_find_variable(struct binary *binary, u64 vaddr, struct found_symbol *found)
{
	struct contents *contents = binary_contents(binary);

	return contents && contents_find_variable(contents, vaddr, found);
}

struct attachment *binary_attachment(struct binary *binary)
{
	u64 now = binary->set->uses;

	if (__atomic_load_n(&binary->last_use, __ATOMIC_RELAXED) != now)
		__atomic_store_n(&binary->last_use, now, __ATOMIC_RELAXED);
	return &binary->attachment;
}
