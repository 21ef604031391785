/* The chain of a thread's frames, and what each is running. Freestanding: the agent includes it. */
#ifndef MW_RUNTIMES_PYTHON_CHAIN_H
#define MW_RUNTIMES_PYTHON_CHAIN_H

#include <stddef.h>

#include "runtimes/python/layout.h"

enum {
	MW_PYTHON_MAX_LINKS = 1 << 14, /* No chain is followed further. */
	MW_PYTHON_UNIT_BYTES = 2,      /* Of bytecode. */
	MW_PYTHON_OWNED_BY_GENERATOR = 1,
	MW_PYTHON_OWNED_BY_ENTRY = 3, /* And above: it marks an activation of the eval loop. */
	MW_PYTHON_REFERENCE_TAGS = 3,
	MW_CODE_VERSION_BITS = 16,
};

/* In the agent's table, whose entries change when a code object dies. */
static inline uint32_t mw_code_version_index(uint64_t code)
{
	return (uint32_t)(code >> 4) % (1 << MW_CODE_VERSION_BITS);
}

#define MW_PYTHON_NO_ANCHOR UINT64_MAX

struct mw_python_frame {
	uint64_t addr, code;
	uint64_t position; /* In the version's own terms: see mw_python_frame_offset. */
	/*
	 * An address in the native frame of the eval loop that runs it. It is 0 in 3.9, where each
	 * frame has a native one to itself.
	 */
	uint64_t anchor;
	uint32_t tlbc_index;
	uint8_t owner;
};

MW_PYTHON_INLINE uint64_t mw_python_top_frame(const struct mw_python_layout *layout,
					      mw_python_viewer *view, void *context, uint64_t state)
{
	if (layout->thread.frame)
		return mw_python_view_word(view, context, state + layout->thread.frame);

	uint64_t cframe = mw_python_view_word(view, context, state + layout->thread.cframe);

	return cframe ? mw_python_view_word(view, context, cframe + layout->cframe.frame) : 0;
}

MW_PYTHON_INLINE bool mw_python_is_entry_frame(const struct mw_python_layout *layout,
					       const uint8_t *frame)
{
	return layout->minor >= MW_PYTHON_3_12 &&
	       frame[layout->frame.owner] >= MW_PYTHON_OWNED_BY_ENTRY;
}

MW_PYTHON_INLINE uint64_t mw_python_frame_code(const struct mw_python_layout *layout,
					       const uint8_t *frame)
{
	return mw_python_word(frame, layout->frame.code) & ~(uint64_t)MW_PYTHON_REFERENCE_TAGS;
}

MW_PYTHON_INLINE uint64_t mw_python_frame_position(const struct mw_python_layout *layout,
						   const uint8_t *frame)
{
	return layout->minor >= MW_PYTHON_3_11
		       ? mw_python_word(frame, layout->frame.position)
		       : (uint64_t)(int64_t)mw_python_int(frame, layout->frame.position);
}

/* A thread's root cframe has no caller, and in 3.10 says otherwise. */
MW_PYTHON_INLINE uint64_t mw_python_cframe_at(const struct mw_python_layout *layout,
					      mw_python_viewer *view, void *context, uint64_t state,
					      uint64_t link)
{
	uint64_t cframe = mw_python_view_word(view, context, link);

	return cframe && cframe != state + layout->thread.root_cframe ? cframe
								      : MW_PYTHON_NO_ANCHOR;
}

/* The innermost `most` frames from `top` on, with those that have not started. */
MW_PYTHON_INLINE size_t mw_python_chain(const struct mw_python_layout *layout,
					mw_python_viewer *view, void *context, uint64_t state,
					uint64_t top, struct mw_python_frame *frames, size_t most)
{
	const bool has_entry_frames = layout->minor >= MW_PYTHON_3_12;
	uint64_t anchor = has_entry_frames ? MW_PYTHON_NO_ANCHOR : 0;
	uint64_t addr = top;
	size_t count = 0;
	size_t anchored = 0;

	if (!has_entry_frames && layout->thread.cframe)
		anchor = mw_python_cframe_at(layout, view, context, state,
					     state + layout->thread.cframe);
	for (unsigned links = 0; addr && anchored < most && links < MW_PYTHON_MAX_LINKS; links++) {
		const uint8_t *frame = view(context, addr, layout->frame.bytes);

		if (!frame)
			break;
		if (mw_python_is_entry_frame(layout, frame)) {
			while (anchored < count)
				frames[anchored++].anchor = addr;
		} else if (count < most) {
			frames[count++] = (struct mw_python_frame){
				.addr = addr,
				.code = mw_python_frame_code(layout, frame),
				.position = mw_python_frame_position(layout, frame),
				.anchor = anchor,
				.tlbc_index =
					(uint32_t)mw_python_int(frame, layout->frame.tlbc_index),
				.owner = frame[layout->frame.owner],
			};
		}
		addr = mw_python_word(frame, layout->frame.previous);
		if (has_entry_frames)
			continue;
		anchored = count;
		if (anchor && anchor != MW_PYTHON_NO_ANCHOR &&
		    (!layout->frame.is_entry || frame[layout->frame.is_entry]))
			anchor = mw_python_cframe_at(layout, view, context, state,
						     anchor + layout->cframe.previous);
	}
	return count;
}

/* The fields of a code object. All but `version` are its own while it lives. */
struct mw_python_code {
	uint64_t name, file, lines;
	uint64_t units; /* Of bytecode, from 3.11. */
	uint64_t tlbc;
	int32_t first_line, first_traceable;
	uint32_t version; /* From 3.12: it tells the code objects of one address apart. */
};

MW_PYTHON_INLINE bool mw_python_view_code(const struct mw_python *python, mw_python_viewer *view,
					  void *context, uint64_t addr, struct mw_python_code *code)
{
	const struct mw_python_layout *layout = &python->layout;
	const uint8_t *object = view(context, addr, layout->code.bytes);

	if (!object)
		return false;

	const uint64_t type = mw_python_word(object, layout->object.type);

	*code = (struct mw_python_code){
		.name = mw_python_word(object, layout->code.name),
		.file = mw_python_word(object, layout->code.file),
		.lines = mw_python_word(object, layout->code.lines),
		.units = mw_python_word(object, layout->object.size),
		.tlbc = layout->code.tlbc ? mw_python_word(object, layout->code.tlbc) : 0,
		.first_line = mw_python_int(object, layout->code.first_line),
		.first_traceable = mw_python_int(object, layout->code.first_traceable),
		.version = layout->code.version
				   ? (uint32_t)mw_python_int(object, layout->code.version)
				   : 0,
	};
	/* A program that embeds Python may have its own copy of the type. */
	return type == python->code_type ||
	       mw_python_view_word(view, context, type + layout->type.name) ==
		       mw_python_view_word(view, context, python->code_type + layout->type.name);
}

/*
 * How many bytes into its bytecode the frame stands; negative before the first instruction. False
 * if it is being set up, so that Python would not show it either.
 */
MW_PYTHON_INLINE bool mw_python_frame_offset(const struct mw_python_layout *layout,
					     mw_python_viewer *view, void *context,
					     const struct mw_python_frame *frame,
					     const struct mw_python_code *code, int64_t *offset)
{
	uint64_t bytecode = frame->code + layout->code.bytes;

	if (layout->minor < MW_PYTHON_3_11) {
		*offset = (int64_t)frame->position *
			  (layout->minor == MW_PYTHON_3_9 ? 1 : MW_PYTHON_UNIT_BYTES);
		return true;
	}
	/* The array of each thread's copy opens with its length. */
	if (code->tlbc && frame->tlbc_index)
		bytecode = mw_python_view_word(view, context,
					       code->tlbc + (frame->tlbc_index + UINT64_C(1)) *
								    sizeof(bytecode));
	*offset = (int64_t)(frame->position - bytecode);
	return *offset / MW_PYTHON_UNIT_BYTES < (int64_t)code->units &&
	       (frame->owner == MW_PYTHON_OWNED_BY_GENERATOR ||
		*offset / MW_PYTHON_UNIT_BYTES >= code->first_traceable);
}

#endif
