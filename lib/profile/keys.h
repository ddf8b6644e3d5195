/* The keys of --sort: what tells the rows of a table apart. */
#pragma once

#include "lib/profile/profile.h"

enum { MAX_SORT_KEYS = 16, MAX_KEY_NAME = 128 };

/* One row's value for a key. */
struct cell {
	u32 id; /* equal only for equal values */
	u32 text; /* of the view */
};

/* What a key is asked about: a context, or a site. */
struct subject {
	const struct sort_key *key;
	const struct profile *profile;
	const struct context *context;
	const struct site *site;
	struct buf *scratch; /* empty */
};

enum key_flag {
	KEY_OF_SITE = 1 << 0, /* otherwise of the context */
	KEY_COMM = 1 << 1,
	KEY_PID = 1 << 2,
	KEY_TID = 1 << 3,
	KEY_LINES = 1 << 4,
	KEY_OFFSETS = 1 << 5,
	KEY_FUNCTION = 1 << 6, /* names a function */
	KEY_MODULE = 1 << 7, /* names a module */
	KEY_NUMBER = 1 << 8, /* its text is a decimal number */
	KEY_FILE = 1 << 9, /* its text is the name of a file */
	KEY_PAYLOAD = 1 << 10, /* the payload's name has a line for each such key, in their order */
	KEY_FIELD = 1 << 11, /* its name is "[EVENT.]FIELD", of the payload */
};

struct sort_key {
	const char *name, *alias;
	const char *title;
	struct cell (*cell)(const struct subject *subject);
	unsigned int flags;
	enum column column; /* the one that it reads, if `remedy` is set */
	const char *remedy; /* how to record that column */
	int part; /* for `cell` */
};

/* A zeroed one is empty. It points into itself, so it cannot be copied. */
struct sort_keys {
	const struct sort_key *items[MAX_SORT_KEYS];
	size_t count;
	unsigned int flags; /* of all of them */
	bool takes_payloads; /* set it first: "trace" and any unknown name then read the payload */
	struct payload_key {
		struct sort_key key;
		char name[MAX_KEY_NAME];
	} payloads[MAX_SORT_KEYS];
	size_t payload_count;
};

/* Adds the key of this name, unless it is there. Fails with a usage error. */
struct error *sort_keys_add(struct sort_keys *keys, const char *name) MUST_USE;
/* The same for names between commas or blanks. */
struct error *sort_keys_parse(struct sort_keys *keys, const char *list) MUST_USE;
/* Asks for what the keys read. */
void sort_keys_require(const struct sort_keys *keys, struct view_options *view,
		       struct profile_options *profile);
/* The field of this event that a KEY_FIELD key names, or NULL. */
const struct field *sort_key_field(const struct sort_key *key, const struct event *event);
/*
 * Settles the keys of fields. Fails with a usage error if no selected event has what a key reads.
 */
struct error *sort_keys_check(struct sort_keys *keys, const struct recording *recording,
			      const struct sample_selection *selection) MUST_USE;
/* Whether the event has all that the keys read. */
bool sort_keys_suit(const struct sort_keys *keys, const struct event *event);
