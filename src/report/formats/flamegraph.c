#include "report/formats/flamegraph.h"

#include <inttypes.h>

#include "report/formats/markup.h"
#include "report/formats/trie.h"

#define ROW_HEIGHT 18
#define TEXT_BASELINE 13
#define TEXT_INDENT 4
#define LETTER_WIDTH 7.3
#define MIN_LETTERS 4
#define MIN_FRAME_WIDTH 0.5
#define FLAME_WIDTH (MW_PICTURE_WIDTH - 2 * MW_PICTURE_MARGIN)

struct flame {
	const struct mw_profile *profile;
	struct mw_trie tree; /* Labelled with functions. */
};

static void grow(struct mw_profile *profile, struct mw_trie *tree)
{
	MW_SCOPED(mw_rows) rows = mw_profile_rows(profile, &profile->view);

	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i].value <= 0)
			continue;

		uint64_t bytes = (uint64_t)rows->items[i].value;
		uint32_t node = mw_trie_root(tree, bytes);

		mw_profile_trace(profile, rows, &rows->items[i], false);
		for (size_t depth = 0; depth < MW_MIN(profile->path.count, MW_TRIE_MAX_DEPTH);
		     depth++) {
			uint32_t location = profile->path.items[profile->path.count - 1 - depth];

			node = mw_trie_child(tree, node,
					     profile->locations.items[location].function, bytes);
		}
	}
	mw_trie_link(tree);
}

static double width_of(const struct mw_trie *tree, uint32_t node)
{
	double whole = (double)tree->nodes.items[MW_TRIE_ROOT].bytes;

	return whole > 0 ? FLAME_WIDTH * (double)tree->nodes.items[node].bytes / whole : 0;
}

static int depth_below(const struct mw_trie *tree, uint32_t node)
{
	int depth = 0;

	for (uint32_t child = tree->nodes.items[node].first_child;
	     child && width_of(tree, child) >= MIN_FRAME_WIDTH;
	     child = tree->nodes.items[child].next_sibling) {
		int below = depth_below(tree, child) + 1;

		depth = MW_MAX(depth, below);
	}
	return depth;
}

static void draw_label(FILE *out, const struct mw_profile_function *function, double x, int y,
		       double width)
{
	double letters = (width - 2 * TEXT_INDENT) / LETTER_WIDTH;

	if (letters < MIN_LETTERS)
		return;

	MW_FREED char *name = (double)mw_text_width(function->name) > letters
				      ? mw_function_brief(function)
				      : mw_strdup(function->name);
	MW_FREED char *label = mw_text_fit(name, (size_t)letters, true);

	fprintf(out, "<text x=\"%.1f\" y=\"%d\">", x + TEXT_INDENT, y + TEXT_BASELINE);
	mw_markup_text(out, label);
	fputs("</text>", out);
}

static void draw_frame(const struct flame *flame, uint32_t index, double x, int y)
{
	static char all[] = "all";
	static const struct mw_profile_function root = { .name = all };
	const struct mw_node *nodes = flame->tree.nodes.items;
	const struct mw_profile_function *function =
		index == MW_TRIE_ROOT ? &root
				      : &flame->profile->functions.items[nodes[index].label];
	FILE *out = flame->profile->report.layout.out;
	double width = width_of(&flame->tree, index);

	fputs("<g class=\"frame\"><title>", out);
	mw_markup_text(out, function->name);
	fprintf(out, "\n%s (%" PRIu64 " bytes, %.1f%%)</title>",
		mw_show_size((int64_t)nodes[index].bytes).text, nodes[index].bytes,
		100 * width / FLAME_WIDTH);
	fprintf(out,
		"<rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"%s\"/>", x,
		y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1,
		mw_function_colour(flame->profile, function).text);
	draw_label(out, function, x, y, width);
	fputs("</g>\n", out);
	for (uint32_t child = nodes[index].first_child;
	     child && width_of(&flame->tree, child) >= MIN_FRAME_WIDTH;
	     child = nodes[child].next_sibling) {
		draw_frame(flame, child, x, y + ROW_HEIGHT);
		x += width_of(&flame->tree, child);
	}
}

void mw_export_flamegraph(struct mw_profile *profile)
{
	struct mw_trie *tree = &(struct mw_trie){ 0 };

	grow(profile, tree);

	const struct mw_view *view = &profile->view;
	int last_y = MW_PICTURE_HEAD + depth_below(tree, MW_TRIE_ROOT) * ROW_HEIGHT;
	MW_FREED char *figure = mw_profile_figure(profile, view);
	MW_FREED char *heading = mw_format(
		"%s: %s", figure,
		mw_show_size(profile->report.snapshot->totals[view->metric].at[view->at]).text);

	mw_picture_begin(profile, last_y + ROW_HEIGHT + MW_PICTURE_MARGIN, heading);
	if (tree->nodes.items[MW_TRIE_ROOT].bytes)
		draw_frame(&(struct flame){ profile, *tree }, MW_TRIE_ROOT, MW_PICTURE_MARGIN,
			   MW_PICTURE_HEAD);
	fputs("</svg>\n", profile->report.layout.out);
	mw_trie_release(tree);
}
