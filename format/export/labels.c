#include "format/export/labels.h"

#include "lib/base/text.h"

enum frame_class function_class(const struct view *view, const struct function *function)
{
	const char *name = view_text(view, function->name);

	if (function->group)
		return CLASS_OTHER;
	switch (function->kind) {
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
		return CLASS_KERNEL;
	case OBJECT_JIT:
		return CLASS_JIT;
	case OBJECT_MARKER:
		if (strcmp(name, marker_name(MARKER_BLOCKED)) == 0)
			return CLASS_BLOCKED;
		return strcmp(name, marker_name(MARKER_RUNNABLE)) == 0 ? CLASS_RUNNABLE :
									 CLASS_OTHER;
	case OBJECT_UNKNOWN:
		return CLASS_OTHER;
	default:
		return CLASS_USER;
	}
}

char *function_label(struct buf *label, const struct view *view, const struct function *function)
{
	const char *text = view_text(view, function->unknown ? function->module : function->name);
	bool brackets = function->unknown && *text != '[';

	label->size = 0;
	if (!*text)
		buf_str(label, "[unknown]");
	else if (brackets)
		buf_char(label, '[');
	text_printable(label, text);
	if (*text && brackets)
		buf_char(label, ']');
	return buf_cstr(label);
}

char *comm_label(struct buf *label, const char *comm)
{
	label->size = 0;
	text_printable(label, comm[strspn(comm, " ")] ? comm : "[unnamed]");
	return buf_cstr(label);
}
