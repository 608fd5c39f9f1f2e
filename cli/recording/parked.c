#include "cli/recording/parked.h"

#include "base/text.h"

void parked_emit(const struct parked *parked, int64_t start_ns, struct ledger_outlet outlet)
{
	AUTO(buffer_deinit) struct buffer process = { 0 };
	AUTO(buffer_deinit) struct buffer task = { 0 };
	const struct task_weight *weight = &parked->weight;

	text_add_repaired(&process, parked->process_name, strlen(parked->process_name));
	text_add_repaired(&task, parked->raw->owner.bytes, parked->raw->owner.size);

	const struct label labels[] = {
		{ LABEL_PID, .number = parked->pid },
		{ LABEL_STATE, .text = "parked" },
		{ LABEL_TASK, .text = task.size ? buffer_text(&task) : "task" },
		{ LABEL_PROCESS_NAME, .text = buffer_text(&process) },
	};
	int64_t values[RECORDED_VALUES] = {
		[VALUE_SAMPLES] = weight->ticks,
		[VALUE_WALL] = weight->wall_ns,
	};
	struct sample sample = {
		.frames = parked->frames->items,
		.depth = parked->frames->count,
		.values = values,
		.labels = labels,
		.label_count = ARRAY_SIZE(labels) - !process.size,
		.time_ns = weight->is_scaled ? SAMPLE_NO_TIME : MAX(weight->start_ns - start_ns, 0),
	};

	outlet.sample(outlet.context, &sample);
}
