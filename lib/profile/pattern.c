#include "lib/profile/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

struct pattern {
	pcre2_code *code;
	pcre2_match_data *match;
};

static void translate(const char *text, struct buf *regex)
{
	static const char *const special[128] = {
		['*'] = ".*", ['%'] = "[\\w.?\\x80-\\xff]*", ['^'] = "^", ['|'] = "|", ['{'] = "(",
		['}'] = ")",
	};

	for (const u8 *at = (const u8 *)text; *at; at++) {
		if (*at < ARRAY_SIZE(special) && special[*at]) {
			buf_str(regex, special[*at]);
			continue;
		}
		if (ispunct(*at))
			buf_char(regex, '\\');
		buf_char(regex, (char)*at);
	}
}

struct error *pattern_new(const char *text, struct pattern **out)
{
	AUTO_RELEASE(buf) struct buf regex = { 0 };
	PCRE2_UCHAR reason[160];
	PCRE2_SIZE offset;
	int status;

	if (*text == '@')
		buf_str(&regex, text + 1);
	else
		translate(text, &regex);

	pcre2_code *code = pcre2_compile((PCRE2_SPTR)buf_cstr(&regex), PCRE2_ZERO_TERMINATED,
					 PCRE2_CASELESS | PCRE2_DOTALL | PCRE2_NEVER_UTF, &status,
					 &offset, NULL);

	if (!code && *text != '@' &&
	    (status == PCRE2_ERROR_MISSING_CLOSING_PARENTHESIS ||
	     status == PCRE2_ERROR_UNMATCHED_CLOSING_PARENTHESIS))
		return error_hint(
			error_usage("the braces of the pattern '%s' do not pair up", text),
			"{...} captures text; use * to pass over a brace in a name");
	if (!code) {
		pcre2_get_error_message(status, reason, sizeof(reason));
		return error_usage("bad pattern '%s': %s", text, (const char *)reason);
	}
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
	*out = NEW(struct pattern);
	**out = (struct pattern){ code, pcre2_match_data_create_from_pattern(code, NULL) };
	return NULL;
}

void pattern_free(struct pattern *pattern)
{
	pcre2_match_data_free(pattern->match);
	pcre2_code_free(pattern->code);
	free(pattern);
}

bool pattern_matches(struct pattern *pattern, const char *name)
{
	return pcre2_match(pattern->code, (PCRE2_SPTR)name, strlen(name), 0, 0, pattern->match,
			   NULL) > 0;
}

/* The capture that the text starts with a reference to, or -1. */
static int referenced_capture(const char *text)
{
	if (text[0] != '$')
		return -1;
	if (text[1] == '&')
		return 0;
	return isdigit((u8)text[1]) ? text[1] - '0' : -1;
}

void pattern_expand(const struct pattern *pattern, const char *name, const char *format,
		    struct buf *out)
{
	const PCRE2_SIZE *spans = pcre2_get_ovector_pointer(pattern->match);

	for (const char *at = format; *at; at++) {
		int capture = referenced_capture(at);

		if (capture < 0) {
			buf_char(out, *at);
			at += starts_with(at, "$$");
			continue;
		}

		const PCRE2_SIZE *span = &spans[2 * capture];

		if (span[0] < span[1])
			buf_add(out, name + span[0], span[1] - span[0]);
		at++;
	}
}

struct error *pattern_check_format(const struct pattern *pattern, const char *format)
{
	for (const char *at = format; *at; at += 1 + starts_with(at, "$$")) {
		if (referenced_capture(at) >= (int)pcre2_get_ovector_count(pattern->match))
			return error_usage("'%s' uses $%c, but its pattern has no such {capture}",
					   format, at[1]);
	}
	return NULL;
}
