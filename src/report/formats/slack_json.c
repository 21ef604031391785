#include "report/formats/slack_json.h"

#include "query/slack.h"

static void write_pins(struct mw_document *document, const struct mw_report *report,
		       const struct mw_observation *slack)
{
	struct mw_json *json = &document->json;
	mw_slack_list pins = mw_slack_pins(report->stacks, report->snapshot, slack);

	mw_json_array(json, "pins");
	for (size_t i = 0; i < pins.count; i++) {
		mw_json_object(json, NULL);
		mw_json_integer(json, "bytes", pins.items[i]->values[MW_PIN_BYTES]);
		mw_json_integer(json, "count", pins.items[i]->values[MW_PIN_COUNT]);
		mw_document_stack(document, mw_frames_names(report->frames), pins.items[i]->stack);
		mw_json_end(json);
	}
	mw_json_end(json);
	MW_VEC_FREE(&pins);
}

static void write_one(struct mw_document *document, const struct mw_report *report,
		      const struct mw_observation *slack)
{
	struct mw_json *json = &document->json;

	mw_json_object(json, NULL);
	mw_json_integer(json, "pid", slack->pid);
	mw_json_text(json, "at", mw_stacks_string(report->stacks, slack->detail));
	mw_json_text(json, "allocator", mw_stacks_label(report->stacks, slack->stack));
	mw_json_integer(json, "free_resident", slack->values[MW_SLACK_BYTES]);
	mw_json_integer(json, "trimmable", slack->values[MW_SLACK_TRIMMABLE]);
	mw_json_integer(json, "in_use", slack->values[MW_SLACK_IN_USE]);
	mw_json_integer(json, "arenas", slack->values[MW_SLACK_ARENAS]);
	mw_json_bool(json, "partial", slack->values[MW_SLACK_IS_PARTIAL] != 0);
	write_pins(document, report, slack);
	mw_json_end(json);
}

void mw_slack_json(struct mw_document *document, const struct mw_report *report)
{
	static const char *const moments[] = { MW_SLACK_AT_PEAK, MW_SLACK_AT_END };
	size_t written = 0;

	/* An inspection has these figures in heap_contents. */
	if (report->snapshot->source == MW_SOURCE_INSPECT)
		return;
	for (size_t i = 0; i < MW_COUNT(moments); i++) {
		mw_slack_list list = mw_slack_at(report->stacks, report->snapshot, moments[i]);

		for (size_t j = 0; j < list.count; j++) {
			if (!written++)
				mw_json_tall_array(&document->json, "slack");
			write_one(document, report, list.items[j]);
		}
		MW_VEC_FREE(&list);
	}
	if (written)
		mw_json_end(&document->json);
}
