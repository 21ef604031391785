#include "trace/measurer.h"

#include <errno.h>

#include "trace/state.h"

struct mw_measurer *mw_tracer_add_measurer(struct mw_tracer *tracer, struct mw_measurer *measurer)
{
	measurer->tracer = tracer;
	measurer->feed = tracer->setup.feed;
	measurer->index = tracer->measurers.count;
	MW_VEC_PUSH(&tracer->measurers, measurer);
	return measurer;
}

void *mw_measurer_state(const struct mw_measurer *measurer, const struct mw_target *target)
{
	return mw_traced_space_of(target)->measurer_states[measurer->index];
}

void mw_measurer_send(const struct mw_measurer *measurer, struct mw_event *event)
{
	mw_tracer_send(measurer->tracer, event);
}

size_t mw_tracer_target_count(const struct mw_tracer *tracer)
{
	return tracer->tree.spaces.count;
}

struct mw_target *mw_tracer_next_target(const struct mw_tracer *tracer,
					const struct mw_target *after)
{
	size_t index = after ? mw_traced_space_of(after)->index + 1 : 0;

	return index < tracer->tree.spaces.count ? &tracer->tree.spaces.items[index]->target : NULL;
}

bool mw_target_is_alive(const struct mw_target *target)
{
	return mw_traced_space_of(target)->living_count != 0;
}

size_t mw_target_thread_count(const struct mw_target *target)
{
	return mw_traced_space_of(target)->living_count;
}

bool mw_target_is_root(const struct mw_target *target)
{
	return mw_traced_space_of(target)->users->root;
}

bool mw_target_is_losing_pages(const struct mw_target *target)
{
	const struct mw_traced_space *space = mw_traced_space_of(target);

	return space->lock.execs_running || space->lock.releases_running;
}

uint64_t mw_tracer_now_ns(const struct mw_tracer *tracer)
{
	return tracer->run.start_ns + tracer->setup.feed->now_ns;
}

bool mw_tracer_is_quiet(const struct mw_tracer *tracer)
{
	return tracer->setup.feed->now_ns > tracer->run.changed_ns + MW_SECOND;
}

void mw_tracer_note_change(struct mw_tracer *tracer)
{
	tracer->run.changed_ns = tracer->setup.feed->now_ns;
}

bool mw_tracer_read_statm(const struct mw_tracer *tracer, struct mw_target *target,
			  struct mw_statm *statm)
{
	struct mw_statm_file *file = &mw_traced_space_of(target)->statm;

	if (mw_statm_read(file, target->tid, statm))
		return true;
	if (file->fd < 0 && (errno == EMFILE || errno == ENFILE))
		mw_feed_warn(
			tracer->setup.feed, 0, MW_WARN_NO_DESCRIPTORS,
			"memwatch ran out of descriptors, so resident memory is missing for some processes. Raise the limit (ulimit -n).");
	return false;
}

void mw_tracer_check_size(struct mw_tracer *tracer, struct mw_target *target,
			  const struct mw_statm *statm)
{
	struct mw_traced_space *space = mw_traced_space_of(target);

	/* In light mode, polling finds them. */
	if (!tracer->exact || mw_passed_brk_follow(tracer, space))
		return;
	tracer->passed_brk.may_be_ahead = space == tracer->passed_brk.space;
	mw_mappings_verify(tracer, space, statm->size_bytes);
	mw_write_access_check(tracer, space, statm);
	tracer->passed_brk.may_be_ahead = false;
}

void mw_tracer_drain(struct mw_tracer *tracer, struct mw_target *target)
{
	mw_traced_space_drain(tracer, mw_traced_space_of(target));
}

void mw_tracer_tell_rss(struct mw_tracer *tracer, struct mw_target *target, uint64_t rss_bytes)
{
	if (mw_traced_space_of(target)->begun)
		MW_NOTIFY(tracer, resident, target, rss_bytes, false);
}

void mw_tracer_before_release(struct mw_tracer *tracer, struct mw_target *target,
			      uint64_t rss_bytes, uint64_t release_bytes)
{
	MW_MEASURE(tracer, before_release, target, rss_bytes, release_bytes);
	if (mw_traced_space_of(target)->begun)
		MW_NOTIFY(tracer, resident, target, rss_bytes, true);
}
