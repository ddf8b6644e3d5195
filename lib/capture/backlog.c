#include "lib/capture/backlog.h"

#include "lib/base/spread.h"

/* Fewer stacks than this take less time than starting a thread. */
#define MIN_SHARE 64

struct backlog_share {
	struct unwinder *unwinder;
	struct waiting_sample *first, *end;
	struct arena chains;
	struct chain chain; /* scratch */
};

static void *keep(struct arena *arena, const void *data, size_t size)
{
	return memcpy(arena_alloc(arena, size), data, size);
}

static void unwind_share(void *shares, size_t index)
{
	struct backlog_share *share = (struct backlog_share *)shares + index;
	const struct chain *chain = &share->chain;

	arena_release(&share->chains);
	for (struct waiting_sample *waiting = share->first; waiting < share->end; waiting++) {
		if (!waiting->style.unwind || !waiting->sample.user.abi ||
		    !unwind_if_cached(share->unwinder, &waiting->task->process->space,
				      &waiting->sample.user, &share->chain))
			continue;
		waiting->unwound =
			(struct unwound){ keep(&share->chains, chain->addrs,
					       chain->depth * sizeof(*chain->addrs)),
					  keep(&share->chains, chain->kinds, chain->depth),
					  chain->depth, chain->cut, chain->reason };
		waiting->style.unwound = &waiting->unwound;
	}
}

void backlog_unwind(struct backlog *backlog, struct unwinder *unwinder)
{
	size_t count = backlog->samples.count, shares = MIN(backlog->threads, count / MIN_SHARE);

	if (shares < 2)
		return;
	if (!backlog->shares)
		backlog->shares = xcalloc(backlog->threads, sizeof(*backlog->shares));
	for (size_t i = 0; i < shares; i++) {
		backlog->shares[i].unwinder = unwinder;
		backlog->shares[i].first = backlog->samples.items + i * count / shares;
		backlog->shares[i].end = backlog->samples.items + (i + 1) * count / shares;
	}
	spread(unwind_share, backlog->shares, shares);
}

void backlog_release(struct backlog *backlog)
{
	for (size_t i = 0; backlog->shares && i < backlog->threads; i++)
		arena_release(&backlog->shares[i].chains);
	free(backlog->shares);
	vec_release(&backlog->samples);
}
