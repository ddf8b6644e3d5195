#include "bpf/faults.h"

#include "bpf/sender.h"

#include "bpf/faults.skel.h"

struct faults {
	struct sender sender;
	struct faults_bpf *bpf;
};

static struct faults *faults_of(struct producer *producer)
{
	return container_of(producer, struct faults, sender.producer);
}

static struct error *prepare(struct producer *producer, struct producer_host *host,
			     const struct producer_event *events, size_t count)
{
	struct faults *faults = faults_of(producer);

	if (count > SEND_MAX_TWINS)
		return error_usage("mem-faults can be given at most %d times", SEND_MAX_TWINS);
	for (size_t i = 0; i < count; i++) {
		if (events[i].spec->attr.exclude_user)
			return error_usage("mem-faults sees only faults in user mode; "
					   "page-faults:k has the kernel's");
		host->recording->events.items[events[i].index].columns |=
			BIT(COL_ADDR) | BIT(COL_DATA) | BIT(COL_DATA_SRC);
	}
	loader_init();
	faults->bpf = faults_bpf__open();
	if (!faults->bpf)
		return error_errno("cannot open the BPF program for mem-faults");
	SENDER_BIND(&faults->sender, faults->bpf);
	return sender_load(&faults->sender, host, events, count, faults->bpf->progs.on_fault);
}

static struct error *attach(struct producer *producer)
{
	struct faults *faults = faults_of(producer);

	TRY(selection_attach(&faults->sender.selection));
	return error_hint(links_attach(&faults->sender.links, faults->bpf->progs.on_fault),
			  "mem-faults needs the tracepoint page_fault_user, which only x86 has; "
			  "'-e page-faults -d' gives the addresses");
}

static void faults_free(struct producer *producer)
{
	struct faults *faults = faults_of(producer);

	sender_release(&faults->sender);
	faults_bpf__destroy(faults->bpf);
	free(faults);
}

struct producer *faults_producer_new(void)
{
	struct faults *faults = NEW(struct faults);
	struct producer *producer = &faults->sender.producer;

	sender_init(&faults->sender);
	producer->prepare = prepare;
	producer->attach = attach;
	producer->free = faults_free;
	return producer;
}
