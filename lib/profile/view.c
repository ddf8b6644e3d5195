#include "lib/profile/view.h"

#include "lib/profile/naming.h"
#include "lib/profile/patterns.h"

/* What the patterns and the lists of names say of a function. */
struct treatment {
	bool judged, folded, excluded;
	bool listed_known, in_dsos, in_symbols;
	u32 group_site; /* stands in for its sites, or 0 */
	u32 entry_group; /* a text, or 0 */
	u64 included;
};

/* What the frames of a path, as the patterns left them, pass on to those that follow. */
struct call_state {
	u64 included;
	u32 entry_group;
};

struct view_state {
	struct naming *naming;
	struct patterns *patterns; /* NULL without patterns */
	bool collapse;
	struct string_map dsos, symbols;
	u32_vec first_callees; /* by call: most have just one, which then needs no hashing */
	struct u32_map other_callees; /* by parent and site */
	VEC(struct treatment) treatments; /* by function */
	VEC(struct call_state) call_states; /* only with patterns */
	u32_vec namesakes; /* by name: a site */
	u32_vec redirects;
	u32_vec node_calls; /* by node: its call before any is included, hidden or redirected */
	u32_vec pending;
	struct buf name;
};

static bool has_patterns(const struct view_options *options)
{
	return options->group_pats.count || options->fold_pats.count || options->inc_pats.count ||
	       options->exc_pats.count;
}

bool view_rewrites(const struct view_options *options)
{
	return options->group_pats.count || options->fold_pats.count || options->fold_percent > 0 ||
	       options->collapse_recursion;
}

bool view_selects(const struct view_options *options)
{
	return options->inc_pats.count || options->exc_pats.count || options->dsos.count ||
	       options->symbols.count;
}

struct error *view_new(const struct view_options *options, struct view **out)
{
	AUTO(view) struct view *view = NEW(struct view);
	struct view_state *state = view->state = NEW(struct view_state);

	view->options = *options;
	view->options.leaves_only &= !has_patterns(options) && !view_rewrites(options);
	state->naming = naming_new(view);
	state->collapse = view_rewrites(options);
	vec_extend(&view->calls, 1);
	vec_extend(&state->first_callees, 1);
	vec_for_each(dso, &options->dsos)
		string_map_insert(&state->dsos, *dso);
	vec_for_each(symbol, &options->symbols)
		string_map_insert(&state->symbols, *symbol);
	if (has_patterns(options))
		TRY(patterns_new(options, &state->patterns));
	*out = MOVE(view);
	return NULL;
}

void view_end_segment(struct view *view)
{
	naming_end_segment(view->state->naming);
	vec_release(&view->state->node_calls);
	vec_release(&view->paths);
}

void view_free(struct view *view)
{
	struct view_state *state = view->state;

	view_end_segment(view);
	naming_free(state->naming);
	if (state->patterns)
		patterns_free(state->patterns);
	string_map_release(&state->dsos);
	string_map_release(&state->symbols);
	vec_release(&state->first_callees);
	u32_map_release(&state->other_callees);
	vec_release(&state->treatments);
	vec_release(&state->call_states);
	vec_release(&state->namesakes);
	vec_release(&state->redirects);
	vec_release(&state->pending);
	buf_release(&state->name);
	free(state);
	strings_release(&view->strings);
	vec_release(&view->functions);
	vec_release(&view->images);
	vec_release(&view->sites);
	vec_release(&view->calls);
	free(view);
}

void view_add_full_name(const struct view *view, u32 id, struct buf *out)
{
	const struct function *function = &view->functions.items[id];
	const char *module = view_text(view, function->module);
	size_t brackets = *module == '[' && ends_with(module, "]");

	if (*module) {
		buf_add(out, module + brackets, strlen(module) - 2 * brackets);
		buf_char(out, '!');
	}
	buf_str(out, view_text(view, function->name));
}

const char *view_full_name(struct view *view, u32 function)
{
	view->state->name.size = 0;
	view_add_full_name(view, function, &view->state->name);
	return buf_cstr(&view->state->name);
}

static struct treatment *treatment_of(struct view *view, u32 function)
{
	vec_extend(&view->state->treatments, view->functions.count);
	return &view->state->treatments.items[function];
}

static const struct treatment *judge(struct view *view, u32 function)
{
	struct treatment *treatment = treatment_of(view, function);

	if (likely(treatment->judged))
		return treatment;

	struct verdict verdict =
		patterns_judge(view->state->patterns, view_full_name(view, function));

	treatment->judged = true;
	treatment->folded = verdict.folded;
	treatment->excluded = verdict.excluded;
	treatment->included = verdict.included;
	if (verdict.group)
		treatment->group_site = naming_group_site(view->state->naming, verdict.group);
	if (verdict.entry_group)
		treatment->entry_group = strings_intern(&view->strings, verdict.entry_group);
	return treatment;
}

static u32 find_call(struct view *view, u32 parent, u32 site)
{
	struct view_state *state = view->state;
	u32 *id = &state->first_callees.items[parent];

	if (*id && view->calls.items[*id].site != site)
		id = u32_map_slot(&state->other_callees, (u64)parent << 32 | site);
	if (*id)
		return *id;
	*id = vec_push(&view->calls, (struct call){ parent, site });
	return vec_push(&state->first_callees, 0);
}

/* The first site that had this one's name, in whichever module. */
static u32 namesake(struct view *view, u32 site)
{
	const struct function *function = &view->functions.items[view->sites.items[site].function];

	if (function->unknown)
		return site;
	vec_extend(&view->state->namesakes, function->name + 1);

	u32 *first = &view->state->namesakes.items[function->name];

	return *first = *first ? *first : site;
}

/* Of a function that calls itself, the innermost real frame stays: it has the sampled line. */
static u32 add_frame(struct view *view, u32 parent, u32 site)
{
	if (view->options.any_module)
		site = namesake(view, site);

	const struct site *callee = &view->sites.items[site];

	if (!view->state->collapse || view_call_site(view, parent)->function != callee->function)
		return find_call(view, parent, site);
	return callee->inlined ? parent : find_call(view, view->calls.items[parent].parent, site);
}

static u32 extend_by_patterns(struct view *view, u32 parent, u32 site)
{
	struct view_state *state = view->state;
	const struct treatment *treatment = judge(view, view->sites.items[site].function);

	vec_extend(&state->call_states, view->calls.count + 1);

	struct call_state above = state->call_states.items[parent];

	if (treatment->excluded)
		return PATH_EXCLUDED;
	if (treatment->group_site)
		site = treatment->group_site;
	if ((treatment->folded && parent) ||
	    (treatment->entry_group && treatment->entry_group == above.entry_group))
		return parent;

	u32 call = add_frame(view, parent, site);

	state->call_states.items[call] =
		(struct call_state){ above.included | treatment->included, treatment->entry_group };
	return call;
}

static u32 extend(struct view *view, u32 call, struct frame_sites sites)
{
	for (u32 i = 0; i < sites.count && call != PATH_EXCLUDED; i++)
		call = view->state->patterns ? extend_by_patterns(view, call, sites.items[i]) :
					       add_frame(view, call, sites.items[i]);
	return call;
}

static bool is_lone(const struct view *view, const struct tables *tables, u32 stack)
{
	return view->options.leaves_only || !tables->nodes.items[stack].parent;
}

static struct frame_sites leaf_sites(struct view *view, const struct tables *tables, u32 stack,
				     u32 frame)
{
	if (view->options.plain_leaves && is_lone(view, tables, stack))
		return naming_plain_site(view->state->naming, tables, frame);
	return naming_sites(view->state->naming, tables, frame);
}

static u32 stack_call(struct view *view, const struct tables *tables, u32 stack)
{
	struct view_state *state = view->state;
	const struct node *nodes = tables->nodes.items;

	if (is_lone(view, tables, stack))
		return extend(view, 0, leaf_sites(view, tables, stack, nodes[stack].frame));
	vec_extend(&state->node_calls, tables->nodes.count);

	u32 *calls = state->node_calls.items, known = stack;

	for (; known && !calls[known]; known = nodes[known].parent)
		vec_push(&state->pending, known);

	u32 call = calls[known];

	while (state->pending.count) {
		u32 node = state->pending.items[--state->pending.count];

		if (call != PATH_EXCLUDED)
			call = extend(view, call,
				      naming_sites(state->naming, tables, nodes[node].frame));
		calls[node] = call;
	}
	return call;
}

static const struct treatment *look_up_in_lists(struct view *view, u32 id)
{
	struct treatment *treatment = treatment_of(view, id);
	const struct function *function = &view->functions.items[id];
	const struct view_state *state = view->state;

	if (!treatment->listed_known) {
		treatment->listed_known = true;
		treatment->in_dsos =
			string_map_find(&state->dsos, view_text(view, function->module)) ||
			string_map_find(&state->dsos, view_text(view, function->path));
		treatment->in_symbols =
			string_map_find(&state->symbols, view_text(view, function->name)) ||
			(view->options.symbols.count &&
			 string_map_find(&state->symbols,
					 naming_signature(state->naming, id) ?: ""));
	}
	return treatment;
}

/* A marker such as [blocked] counts, and so does the frame under it. */
static bool is_listed(struct view *view, const struct tables *tables, u32 stack)
{
	u32 frames[] = { tables->nodes.items[stack].frame,
			 tables_ip_frame(tables, stack) - tables->frames.items };
	bool in_dsos = !view->options.dsos.count, in_symbols = !view->options.symbols.count;

	for (size_t i = 0; i < ARRAY_SIZE(frames) && !(in_dsos && in_symbols); i++) {
		struct frame_sites sites = leaf_sites(view, tables, stack, frames[i]);

		for (u32 level = 0; level < sites.count; level++) {
			const struct treatment *treatment = look_up_in_lists(
				view, view->sites.items[sites.items[level]].function);

			in_dsos |= treatment->in_dsos;
			in_symbols |= treatment->in_symbols;
		}
	}
	return in_dsos && in_symbols;
}

static u32 select_path(struct view *view, const struct tables *tables, u32 stack)
{
	const struct view_state *state = view->state;
	u32 call = stack_call(view, tables, stack);

	if (call == PATH_EXCLUDED ||
	    (state->patterns &&
	     state->call_states.items[call].included != patterns_required(state->patterns)))
		return PATH_EXCLUDED;
	if ((view->options.dsos.count || view->options.symbols.count) &&
	    !is_listed(view, tables, stack))
		return PATH_HIDDEN;
	return call < state->redirects.count ? state->redirects.items[call] : call;
}

u32 view_find_path(struct view *view, struct tables *tables, u32 stack)
{
	vec_extend(&view->paths, tables->nodes.count);
	return view->paths.items[stack] = select_path(view, tables, stack);
}

u32 view_frame_function(struct view *view, struct tables *tables, u32 frame)
{
	return naming_function(view->state->naming, tables, frame);
}

struct symbolizer *view_symbolizer(const struct view *view)
{
	return naming_symbolizer(view->state->naming);
}

void view_name_overloads(struct view *view)
{
	naming_name_overloads(view->state->naming);
}

void view_redirect(struct view *view, u32_vec *targets)
{
	vec_release(&view->state->redirects);
	view->state->redirects = *targets;
	*targets = (u32_vec){ 0 };
	vec_release(&view->paths);
}
