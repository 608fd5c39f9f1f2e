#include "output/views/page_data.h"

#include <inttypes.h>

#include "output/views/about.h"
#include "output/views/call_tree.h"
#include "output/views/origin.h"
#include "output/views/wording.h"

/* Processes or threads, numbered as they are met. */
struct origins {
	VEC(struct origin) list;
	struct map numbers;
};

struct page_data {
	const struct comparison *comparison;
	struct buffer *out;
	struct call_tree tree;
	struct origins processes, threads;
	struct intern strings;
};

static void begin_list(struct buffer *out, const char *key)
{
	buffer_printf(out, ",\n\"%s\":[", key);
}

/* Each item is written with a comma after it. */
static void end_list(struct buffer *out)
{
	out->size -= out->bytes[out->size - 1] == ',';
	buffer_add_byte(out, ']');
}

static void add_number(struct buffer *out, int64_t number)
{
	buffer_printf(out, "%" PRId64 ",", number);
}

static void add_string_number(struct page_data *data, const char *text)
{
	add_number(data->out, intern_add(&data->strings, text, strlen(text)));
}

static size_t origin_index(struct origins *origins, uint64_t key, const struct origin *origin)
{
	if (!map_get(&origins->numbers, key)) {
		vec_push(&origins->list, *origin);
		map_put(&origins->numbers, key, origins->list.count);
	}

	size_t index = map_get(&origins->numbers, key) - 1;

	origins->list.items[index] = *origin; /* The later name is the better one. */
	return index;
}

static void origins_deinit(struct origins *origins)
{
	vec_deinit(&origins->list);
	map_deinit(&origins->numbers);
}

static size_t thread_index(struct page_data *data, const struct sample *sample)
{
	struct origin origin = origin_of(sample);

	if (data->comparison->tallies[BEFORE]) /* Only names carry over from one run to the next. */
		origin.pid = origin.tid = 0;
	origin_index(&data->processes, origin_process_key(&origin), &origin);
	return origin_index(&data->threads, origin_thread_key(&origin), &origin);
}

static void add_side(struct page_data *data, enum side side)
{
	const struct comparison *comparison = data->comparison;
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	struct buffer *out = data->out;
	struct sample sample;

	buffer_printf(out, ",\n\"%s\":{", side == BEFORE ? "before" : "after");
	json_add_member(out, "path", comparison->names[side]);
	buffer_add_byte(out, ',');
	about_add_json(out, comparison->tallies[side]);
	begin_list(out, "samples");
	while (tally_next(comparison->tallies[side], &cursor, &sample)) {
		add_number(out, call_tree_add(&data->tree, &sample, 0));
		add_number(out, thread_index(data, &sample));
		for (size_t i = 0; i < comparison->column_count; i++)
			add_number(out, sample.values[comparison->columns[i].types[side]]);
	}
	end_list(out);
	buffer_add_byte(out, '}');
}

static void add_columns(struct page_data *data)
{
	const struct comparison *comparison = data->comparison;
	struct buffer *out = data->out;

	begin_list(out, "columns");
	for (size_t i = 0; i < comparison->column_count; i++) {
		buffer_add_byte(out, '{');
		about_add_type_json(out, comparison_type(comparison, i));
		json_add_next_member(out, "label", wording_type(comparison_type(comparison, i)));
		if (comparison->tallies[BEFORE]) {
			buffer_printf(out, ",\"scale\":%.17g,\"scaling\":\"",
				      comparison->columns[i].scale);
			comparison_add_scaling(out, comparison, i);
			buffer_add_byte(out, '"');
		}
		buffer_add_text(out, "},");
	}
	end_list(out);
}

static void add_origins(struct page_data *data)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };
	size_t real_threads = 0;

	begin_list(data->out, "processes");
	vec_each(process, &data->processes.list) {
		name.size = 0;
		origin_add_process(&name, process);
		add_string_number(data, buffer_text(&name));
	}
	end_list(data->out);
	begin_list(data->out, "threads");
	vec_each(thread, &data->threads.list) {
		name.size = 0;
		origin_add_thread(&name, thread);
		add_string_number(data, buffer_text(&name));
		add_number(data->out,
			   map_get(&data->processes.numbers, origin_process_key(thread)) - 1);
		real_threads += thread->tid != 0;
	}
	end_list(data->out);
	buffer_printf(data->out, ",\"thread_count\":%zu", real_threads);
}

static void add_frames(struct page_data *data)
{
	AUTO(map_deinit) struct map function_numbers = { 0 };

	begin_list(data->out, "frames");
	vec_each(frame, &data->tree.frames) {
		AUTO_FREE char *module = frame_module(*frame);
		uint64_t key = frame_key(*frame, false);

		if (!map_get(&function_numbers, key))
			map_put(&function_numbers, key, function_numbers.count + 1);
		add_number(data->out, map_get(&function_numbers, key) - 1);
		add_string_number(data, frame_name(*frame));
		add_string_number(data, module);
		add_string_number(data, frame->line->function->file);
		add_number(data->out, frame->line->number);
		add_number(data->out, frame_style(*frame));
	}
	end_list(data->out);
}

static void add_nodes(struct page_data *data)
{
	begin_list(data->out, "nodes");
	for (size_t i = 1; i < data->tree.nodes.count; i++) {
		add_number(data->out, i - data->tree.nodes.items[i].parent);
		add_number(data->out, data->tree.nodes.items[i].frame);
	}
	end_list(data->out);
}

static void add_strings(struct page_data *data)
{
	begin_list(data->out, "styles");
	for (enum frame_style style = 0; style < STYLE_COUNT; style++)
		buffer_printf(data->out, "\"%s\",", frame_style_name(style));
	end_list(data->out);
	begin_list(data->out, "strings");
	vec_each(string, &data->strings.entries) {
		text_add_json(data->out, string->bytes);
		buffer_add_byte(data->out, ',');
	}
	end_list(data->out);
}

void page_data_add(struct buffer *out, const struct comparison *comparison)
{
	struct page_data data = { .comparison = comparison, .out = out, .tree.by_line = true };

	buffer_printf(out, "{\"shown\":%zu", comparison->shown);
	add_columns(&data);
	add_side(&data, AFTER);
	if (comparison->tallies[BEFORE])
		add_side(&data, BEFORE);
	add_origins(&data);
	add_frames(&data);
	add_nodes(&data);
	add_strings(&data);
	buffer_add_byte(out, '}');

	call_tree_deinit(&data.tree);
	origins_deinit(&data.processes);
	origins_deinit(&data.threads);
	intern_deinit(&data.strings);
}
