#include "lib/clr/session.h"

#include <errno.h>
#include <sys/socket.h>

enum { READ_SIZE = 64 << 10, READS_PER_TURN = 16, MAX_DEPTH = 512 };

static bool vec_has(const int_vec *numbers, int wanted)
{
	vec_for_each(number, numbers)
		if (*number == wanted)
			return true;
	return false;
}

/* The runtime reports all of its threads, whichever were asked for. */
static bool is_selected(const struct target *target, const struct wire_sample *sample)
{
	return !target->tids.count || vec_has(&target->tids, sample->tid) ||
	       vec_has(&target->pids, sample->pid);
}

/* The runtime's clock is trc's, unless it is in a time namespace. */
static u64 trace_time(const struct clr_session *session, const struct nettrace_event *event)
{
	if (event->session_start_ns + NS_PER_SEC >= session->asked_ns &&
	    event->session_start_ns <= session->begun_ns + NS_PER_SEC)
		return event->time_ns;
	return event->time_ns - event->session_start_ns + session->asked_ns;
}

static void add_stack(const struct nettrace_event *event, bool whole, struct wire_sample *sample,
		      struct buf *record)
{
	struct cursor stack = event->stack;

	while (cursor_left(&stack) >= event->pointer_size && sample->user_depth < MAX_DEPTH) {
		u64 address = event->pointer_size == 4 ? cursor_u32(&stack) : cursor_u64(&stack);

		sample->ip = sample->ip ?: address;
		if (!whole)
			return;
		buf_u64(record, address);
		sample->user_depth++;
	}
}

static void send_event(void *context, const struct nettrace_event *event)
{
	struct clr_session *session = context;
	struct clr_subscription *subscription = session->subscription;
	u32 id = event->id < CLR_EVENT_IDS && subscription->by_id[event->id] ? event->id : 0;
	const struct producer_event *wanted = subscription->by_id[id];
	struct buf *record = &session->record;
	struct wire_sample sample = {
		.head = { .kind = WIRE_SAMPLE, .time_ns = trace_time(session, event) },
		.event = wanted->index,
		.pid = session->process->pid,
		.tid = clr_process_outer_tid(session->process, event->thread),
		.uid = session->process->uid,
		.gid = session->process->gid,
		.period = 1,
		.mode = PERF_RECORD_MISC_USER,
	};

	/* The runtime introduces itself whatever the keywords. */
	if (event->id == CLR_RUNTIME_INFORMATION ||
	    !is_selected(subscription->host->target, &sample) ||
	    (subscription->end_ns && sample.head.time_ns > subscription->end_ns))
		return;
	record->size = 0;
	buf_fill(record, 0, sizeof(sample));
	clr_layout_convert(&clr_layouts[id], &wanted->spec->event,
			   id ? event->payload : cursor_over(&event->id, sizeof(event->id)),
			   event->pointer_size, record);
	sample.payload_size = record->size - sizeof(sample);
	buf_fill(record, 0, -record->size & 7);
	add_stack(event, wanted->stacks != STACKS_NONE, &sample, record);
	sample.head.size = record->size - sizeof(sample.head.size);
	memcpy(record->data, &sample, sizeof(sample));
	subscription->host->push(subscription->host, (const struct wire_head *)record->data);
	subscription->received[id]++;
}

void clr_session_begin(struct clr_session *session, int fd, u64 id)
{
	session->fd = fd;
	session->id = id;
	session->begun_ns = now_ns();
	session->stream = nettrace_new(send_event, session);
}

void clr_session_close(struct clr_session *session)
{
	close_cleanup(&session->fd);
	buf_release(&session->record);
	if (session->stream)
		nettrace_free(MOVE(session->stream));
}

struct error *clr_session_read(struct clr_session *session, bool *progress)
{
	char data[READ_SIZE];

	for (int i = 0; i < READS_PER_TURN && session->fd >= 0; i++) {
		ssize_t size = recv(session->fd, data, sizeof(data), MSG_DONTWAIT);
		u64 lost = nettrace_lost(session->stream);

		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		if (size <= 0)
			return error_new("it ended abruptly, and its last events may be missing");
		*progress = true;

		struct error *error = nettrace_feed(session->stream, data, size);

		session->subscription->lost += nettrace_lost(session->stream) - lost;
		if (error)
			return error;
		if (nettrace_ended(session->stream))
			clr_session_close(session);
	}
	return NULL;
}
