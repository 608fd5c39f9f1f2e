#include "output/views/svg.h"

#include <inttypes.h>

#include "output/views/about.h"
#include "output/views/call_tree.h"
#include "output/views/wording.h"
#include "profile/amount.h"

#define CELL_WIDTH 7.25 /* Of the monospace font. */

enum {
	WIDTH = 1200,
	MARGIN = 12,
	GRAPH_WIDTH = WIDTH - 2 * MARGIN,
	ROW_HEIGHT = 18,
	LINE_CELLS = 162,
	TOOLTIP_CELLS = 400,
	NOTES_SHOWN = 12,
	/* These keep the picture small enough to attach. */
	BOXES_MAX = 10000,
	DEPTH_MAX = 256,
};

static const uint32_t style_colours[STYLE_COUNT] = {
	[STYLE_NATIVE] = 0xf5a65b, [STYLE_LANGUAGE] = 0x7fcb8c, [STYLE_INLINED] = 0xf3d77f,
	[STYLE_KERNEL] = 0xb9a3ec, [STYLE_MARKER] = 0xc6cad1,
};

struct picture {
	const struct tally *tally;
	size_t type;
	struct call_tree tree;
	bool has_negatives;

	double least_share;
	size_t boxes, depth;
	unsigned styles; /* A bit for each that is drawn. */

	struct buffer body;
	int y; /* Of the next row in the body. */
};

/* Appends untrusted text in at most `cells`. */
static void add_escaped(struct buffer *out, const char *text, size_t cells)
{
	AUTO(buffer_deinit) struct buffer fitted = { 0 };

	wording_add_fitted(&fitted, text, cells);
	for (size_t at = 0; at < fitted.size;) {
		uint32_t code;

		at += utf8_decode(fitted.bytes + at, fitted.size - at, &code);
		if (code == '<' || code == '>' || code == '&')
			buffer_printf(out, "&#%" PRIu32 ";", code);
		else /* XML has no way to write U+FFFE and U+FFFF. */
			utf8_encode(out, (code | 1) == 0xffff ? 0xfffd : code);
	}
}

static void add_line(struct picture *picture, const char *attributes, const char *text)
{
	buffer_printf(&picture->body, "<text x=\"%d\" y=\"%d\" %s>", MARGIN, picture->y + 13,
		      attributes);
	add_escaped(&picture->body, text, LINE_CELLS);
	buffer_add_text(&picture->body, "</text>\n");
	picture->y += ROW_HEIGHT;
}

static void add_note(struct picture *picture, const char *text)
{
	add_line(picture, "fill=\"#8a5a00\"", text);
}

static void gather(struct picture *picture)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	struct sample sample;

	while (tally_next(picture->tally, &cursor, &sample)) {
		int64_t value = sample.values[picture->type];

		if (value > 0)
			call_tree_add(&picture->tree, &sample, value);
		picture->has_negatives |= value < 0;
	}
}

static void arrange(struct picture *picture)
{
	struct call_tree *tree = &picture->tree;

	picture->least_share = 0.125 / GRAPH_WIDTH;
	do {
		picture->least_share *= 2;
		picture->boxes = picture->depth = picture->styles = 0;
		call_tree_arrange(tree, CALLS_BY_NAME, picture->least_share);
		for (uint32_t i = CALL_ROOT; (i = call_tree_next(tree, i));) {
			picture->depth = MAX(picture->depth, tree->nodes.items[i].depth);
			picture->boxes += tree->nodes.items[i].depth <= DEPTH_MAX;
			picture->styles |= 1u << tree->nodes.items[i].style;
		}
	} while (picture->boxes > BOXES_MAX);
}

static void add_heading(struct picture *picture)
{
	const struct tally *tally = picture->tally;
	AUTO(buffer_deinit) struct buffer extent = { 0 };

	add_line(picture, "font-weight=\"bold\"",
		 *tally->header.title ? tally->header.title : "Profile");
	about_add_extent(&extent, tally, picture->type);
	add_line(picture, "fill=\"#59636e\"", buffer_text(&extent));
	for (size_t i = 0; i < MIN(tally->footer.comment_count, NOTES_SHOWN); i++)
		add_note(picture, tally->footer.comments[i]);
	if (tally->footer.comment_count > NOTES_SHOWN)
		add_note(picture,
			 "There are more notes; the HTML page and 'sampler report' show all.");
	if (picture->has_negatives)
		add_note(picture, "Negative values are not drawn; 'sampler report' shows them.");
	if (picture->depth > DEPTH_MAX)
		add_note(picture,
			 "The ends of the deepest stacks are cut off; the HTML page has them.");
	picture->y += MARGIN;
}

/* A little lighter for some names, so that neighbours differ. */
static uint32_t colour_of(enum frame_style style, const char *name)
{
	uint32_t colour = 0, lightening = hash_text(name) % 32;

	for (int shift = 0; shift < 24; shift += 8) {
		uint32_t channel = style_colours[style] >> shift & 0xff;

		colour |= (channel + (0xff - channel) * lightening / 100) << shift;
	}
	return colour;
}

static void add_box(struct picture *picture, uint32_t index, double x, double width, int y)
{
	const struct call_node *nodes = picture->tree.nodes.items;
	struct buffer *out = &picture->body;
	const char *name = "all";
	enum frame_style style = STYLE_MARKER;

	if (index != CALL_ROOT) {
		name = frame_name(call_tree_frame(&picture->tree, index));
		style = nodes[index].style;
	}

	int64_t total = nodes[index].total;
	AUTO_FREE char *figures = xasprintf(
		" (%s, %s)",
		wording_amount(total, picture->tally->header.types[picture->type].unit).text,
		wording_share(amount_share(total, nodes[CALL_ROOT].total)).text);

	buffer_add_text(out, "<g><title>");
	add_escaped(out, name, TOOLTIP_CELLS);
	add_escaped(out, figures, TOOLTIP_CELLS);
	buffer_printf(out,
		      "</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"2\" "
		      "fill=\"#%06" PRIx32 "\"/>",
		      x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1, colour_of(style, name));
	if (width > 8 + 5 * CELL_WIDTH) {
		buffer_printf(out, "<text x=\"%.2f\" y=\"%d\">", x + 4, y + 13);
		add_escaped(out, name, (size_t)((width - 8) / CELL_WIDTH));
		buffer_add_text(out, "</text>");
	}
	buffer_add_text(out, "</g>\n");
}

static void add_graph(struct picture *picture)
{
	const struct call_tree *tree = &picture->tree;
	int root_y = picture->y + MIN(picture->depth, DEPTH_MAX) * ROW_HEIGHT;
	double next_x[DEPTH_MAX + 2] = { MARGIN }; /* By depth. */
	uint32_t i = CALL_ROOT;

	do {
		const struct call_node *node = &tree->nodes.items[i];
		double width = GRAPH_WIDTH * amount_share(node->total, tree->nodes.items->total);

		if (node->depth > DEPTH_MAX)
			continue;
		add_box(picture, i, next_x[node->depth], width,
			root_y - (int)node->depth * ROW_HEIGHT);
		next_x[node->depth + 1] = next_x[node->depth];
		next_x[node->depth] += width;
	} while ((i = call_tree_next(tree, i)));
	picture->y = root_y + ROW_HEIGHT + MARGIN;
}

static void add_legend(struct picture *picture)
{
	struct buffer *out = &picture->body;
	int x = MARGIN, y = picture->y;

	for (enum frame_style style = 0; style < STYLE_COUNT; style++) {
		if (!(picture->styles & 1u << style))
			continue;
		buffer_printf(out,
			      "<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" rx=\"2\" "
			      "fill=\"#%06" PRIx32 "\"/><text x=\"%d\" y=\"%d\">%s</text>\n",
			      x, y + 3, style_colours[style], x + 18, y + 13,
			      frame_style_name(style));
		x += 100;
	}
	if (picture->boxes + 1 < picture->tree.nodes.count)
		buffer_printf(out,
			      "<text x=\"%d\" y=\"%d\" text-anchor=\"end\" fill=\"#59636e\">Frames "
			      "under %.2g%% are left out.</text>\n",
			      WIDTH - MARGIN, y + 13, 100 * picture->least_share);
	picture->y += ROW_HEIGHT;
}

void svg_add(struct buffer *out, const struct tally *tally)
{
	struct picture picture = { .tally = tally,
				   .type = tally->footer.default_type,
				   .y = MARGIN };

	gather(&picture);
	arrange(&picture);
	add_heading(&picture);
	if (picture.tree.nodes.items[CALL_ROOT].total) {
		add_graph(&picture);
		add_legend(&picture);
	} else if (!picture.has_negatives) {
		AUTO(buffer_deinit) struct buffer reason = { 0 };

		about_add_no_data(&reason, tally, picture.type);
		add_line(&picture, "font-weight=\"bold\"", buffer_text(&reason));
	}
	buffer_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		      "viewBox=\"0 0 %d %d\" font-family=\"DejaVu Sans Mono,Menlo,monospace\" "
		      "font-size=\"12\" fill=\"#1f2328\">\n"
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
		      WIDTH, picture.y + MARGIN, WIDTH, picture.y + MARGIN,
		      buffer_text(&picture.body));
	buffer_deinit(&picture.body);
	call_tree_deinit(&picture.tree);
}
