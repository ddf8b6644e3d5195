/* Turns the stream of one EventPipe session into wire samples. */
#pragma once

#include "lib/capture/producer.h"
#include "lib/clr/layouts.h"
#include "lib/clr/nettrace.h"
#include "lib/clr/process.h"

/* One -e clr:, which becomes a session in each runtime. */
struct clr_subscription {
	struct producer_host *host;
	const struct producer_event *by_id[CLR_EVENT_IDS]; /* [0] is the session's own event */
	u64 received[CLR_EVENT_IDS];
	u64 lost;
	u64 end_ns; /* later events are of no interest; 0 while recording */
};

struct clr_session {
	struct clr_subscription *subscription;
	struct clr_process *process;
	u64 id;
	int fd; /* -1 before it has begun and after it has ended */
	u64 asked_ns, begun_ns; /* the runtime began it between these times */
	struct nettrace *stream;
	struct buf record;
};

/* Takes over the connection on which the runtime granted the session. */
void clr_session_begin(struct clr_session *session, int fd, u64 id);
/* Reads what has arrived, up to a limit, and sets *progress if anything had. Closes at the end. */
struct error *clr_session_read(struct clr_session *session, bool *progress) MUST_USE;
void clr_session_close(struct clr_session *session);
