#include "lib/capture/relay.h"

static struct error *pass_batch(struct sink *sink, struct batch *batch)
{
	struct relay *relay = container_of(sink, struct relay, sink);

	relay->samples += batch->count;
	return relay->next->batch(relay->next, batch);
}

static struct error *pass_end(struct sink *sink, struct tables *tables)
{
	return sink_end_segment(container_of(sink, struct relay, sink)->next, tables);
}

struct relay relay_to(struct sink *next)
{
	return (struct relay){
		.sink = { .columns = COLUMNS_ALL, .batch = pass_batch, .end_segment = pass_end },
		.next = next
	};
}
