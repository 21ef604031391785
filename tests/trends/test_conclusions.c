/* Trends and findings for curves whose shape is known. */
#include <math.h>
#include <string.h>

#include "query/outlook.h"
#include "simulation.h"

#define SEEDS 12

static double unit(uint64_t *seed)
{
	return (double)random_below(seed, 1000) / 1000;
}

/* Shapes that repeat take their period and phase from here. */
static double period, phase;

static double tooth(double at)
{
	return fmod(at / period + phase, 1);
}

#define SHAPE(name, formula)                                                                       \
	static double name(double at, uint64_t *seed)                                              \
	{                                                                                          \
		(void)at;                                                                          \
		(void)seed;                                                                        \
		return formula;                                                                    \
	}

SHAPE(leak, at)
SHAPE(stairs, floor(at * 7.5) / 7.5)
SHAPE(late_leak, MW_MAX(at - 0.6, 0))
SHAPE(noisy_leak, at + unit(seed) / 3)
SHAPE(leak_under_teeth, at + tooth(at) / 2)
SHAPE(drain, 1 - at)
SHAPE(filled_early, MW_MIN(at / 0.3, 1))
SHAPE(filled_late, MW_MIN(at / 0.85, 1) + unit(seed) / 100)
SHAPE(warming, 1 - exp(-at * 1.5))
SHAPE(noise, 1 + unit(seed))
SHAPE(sawtooth, tooth(at))
SHAPE(square_wave, tooth(at) < 0.5)
SHAPE(pulses, tooth(at) < 0.05)
SHAPE(one_step, at > 0.7)
SHAPE(last_moment, at > 0.97)
SHAPE(batch, at < 0.98 ? at : 0)
SHAPE(late_batch, at > 0.8 && at < 0.99)
SHAPE(first_spike, at > 0.2 && at < 0.25)
SHAPE(late_count, at > 0.245 && at < 0.27)
SHAPE(doubling, exp2(ceil(log2(at) - phase) + phase))
SHAPE(late_teeth, at < 0.2 ? 0 : fmod((at - 0.2) / period, 1))
SHAPE(last_instant, at > 0.99)
SHAPE(plateau, at > 0.05 && at < 0.95)
SHAPE(brief_spike, at > 0.7 && at < 0.7015)

static void assert_near(int64_t value, double expected)
{
	if (fabs((double)value - expected) > fabs(expected) / 10)
		fail_msg("%.0f is not near %.0f", (double)value, expected);
}

static void assert_says(const char *text, const char *words)
{
	if (!strstr(text, words))
		fail_msg("\"%s\" lacks \"%s\"", text, words);
}

static void a_leak_of_any_shape_is_found_with_its_rate(void **state)
{
	shape *const leaks[] = { leak, stairs, late_leak, noisy_leak, leak_under_teeth };

	(void)state;
	for (uint64_t seed = 0; seed < SEEDS * MW_COUNT(leaks); seed++) {
		period = 0.02 + 0.001 * (double)seed;
		phase = (double)seed / 7;

		double seconds = 5 * pow(1.2, (double)seed);
		SIMULATE(.seconds = seconds, .seed = seed,
			 .functions = { { "fill", filled_early, .scale_bytes = 400 * MIB },
					{ "remember", leaks[seed % MW_COUNT(leaks)],
					  .scale_bytes = 200 * MIB } });

		assert_int_equal(trend_of(outcome, 0).direction, MW_TREND_STEADY);
		assert_int_equal(trend_of(outcome, 1).direction, MW_TREND_RISING);
		assert_int_equal(outcome->findings.count, 1);
		assert_string_equal(outcome->findings.items[0].kind, "growing");
		assert_int_equal(outcome->findings.items[0].stack, outcome->stacks[1]);
		assert_in_range(outcome->findings.items[0].timing.bytes_per_second,
				160 * MIB / seconds, 240 * MIB / seconds);
	}
}

static void a_healthy_server_gets_no_finding(void **state)
{
	shape *const shapes[] = { filled_early, filled_late, warming,     noise, sawtooth,
				  square_wave,  one_step,    last_moment, drain };

	(void)state;
	for (uint64_t seed = 0; seed < 2 * SEEDS * MW_COUNT(shapes); seed++) {
		shape *holds = shapes[seed % MW_COUNT(shapes)];
		uint64_t dice = seed << 32;

		period = 0.02 + unit(&dice) * (holds == sawtooth ? 0.45 : 0.18);
		phase = unit(&dice);

		SIMULATE(.seconds = 20, .seed = seed, .hides_heap = seed % 2,
			 .functions = { { "work", holds, .scale_bytes = 100 * MIB } });

		if (outcome->findings.count)
			fail_msg("seed %d, period %.2f: %s", (int)seed, period,
				 outcome->findings.items[0].text);
		if (seed % 2 == 0 && holds != warming)
			assert_int_not_equal(trend_of(outcome, 0).direction, MW_TREND_RISING);
	}
}

static void a_command_that_builds_its_data_and_exits_gets_none(void **state)
{
	shape *const shapes[] = { leak, batch, late_batch };

	(void)state;
	for (size_t i = 0; i < MW_COUNT(shapes); i++) {
		SIMULATE(.seconds = 20, .exits = true,
			 .functions = { { "build", shapes[i], .scale_bytes = 100 * MIB } });

		assert_int_equal(outcome->findings.count, 0);
	}
}

static void a_buffer_that_doubles_is_found_while_it_fills(void **state)
{
	(void)state;
	for (int i = 0; i < SEEDS; i++) {
		phase = (i + 0.5) / SEEDS;

		SIMULATE(.seconds = 20,
			 .functions = { { "append", doubling, .scale_bytes = 100 * MIB,
					  .touches = leak } });

		assert_int_not_equal(trend_of(outcome, 0).direction, MW_TREND_STEADY);
		assert_int_equal(outcome->findings.count, 1);
		assert_int_equal(outcome->findings.items[0].stack, outcome->stacks[0]);
		assert_near(outcome->findings.items[0].timing.bytes_per_second, 5 * MIB);
	}
}

static void a_buffer_that_has_stopped_filling_gets_no_finding(void **state)
{
	(void)state;
	phase = 0.2;

	SIMULATE(.seconds = 20, .functions = { { "append", doubling, .scale_bytes = 100 * MIB,
						 .touches = filled_early } });

	assert_int_equal(outcome->findings.count, 0);
}

static void a_sawtooth_that_began_late_has_no_spike(void **state)
{
	(void)state;
	for (int i = 0; i < 4; i++) {
		period = 0.42 + 0.025 * i;

		SIMULATE(.seconds = 20,
			 .functions = { { "batch", late_teeth, .scale_bytes = 100 * MIB } });

		assert_int_equal(outcome->findings.count, 0);
	}
}

static void what_drains_is_falling(void **state)
{
	(void)state;
	SIMULATE(.seconds = 10, .functions = { { "queue", drain, .scale_bytes = 10 * MIB } });

	assert_int_equal(trend_of(outcome, 0).direction, MW_TREND_FALLING);
	assert_near(trend_of(outcome, 0).bytes_per_second, -MIB);
}

static void the_fastest_comes_first_and_tells_when_the_limit_is_reached(void **state)
{
	(void)state;
	SIMULATE(.seconds = 100, .limit_bytes = BASE_BYTES + 480 * MIB,
		 .functions = { { "slow", leak, .scale_bytes = 100 * MIB },
				{ "fast", late_leak, .scale_bytes = 200 * MIB } });

	assert_int_equal(outcome->findings.count, 2);
	assert_int_equal(outcome->findings.items[0].stack, outcome->stacks[1]);
	assert_near((int64_t)outcome->findings.items[0].timing.limit_in_ns, 100 * MW_SECOND);
	assert_says(outcome->findings.items[0].text, "limit of 500 MiB is reached in");
	assert_says(outcome->findings.items[0].remedy, "memwatch --leaks --duration 10s -p 7");
}

static void a_short_watch_asks_for_a_longer_one(void **state)
{
	const struct {
		double seconds;
		shape *holds;
		uint64_t needed_seconds;
	} cases[] = {
		{ 0.5, leak, 30 },   { 2, leak, 30 },         { 20, last_moment, 90 },
		{ 20, warming, 90 }, { 20, filled_early, 0 }, { 20, last_instant, 90 },
	};

	(void)state;
	for (size_t i = 0; i < MW_COUNT(cases); i++) {
		SIMULATE(.seconds = cases[i].seconds,
			 .functions = { { "work", cases[i].holds, .scale_bytes = 100 * MIB } });

		assert_int_equal(outcome->findings.count, 0);
		assert_int_equal(mw_watch_needed_ns(outcome->rig->snapshot),
				 cases[i].needed_seconds * MW_SECOND);
	}
}

static void first_touch_in_malloc_blames_nobody(void **state)
{
	(void)state;
	SIMULATE(.seconds = 10, .hides_heap = true,
		 .functions = { { "innocent", leak, .scale_bytes = 10 * MIB } });

	assert_int_equal(outcome->findings.count, 1);
	assert_int_equal(outcome->findings.items[0].stack, 0);
	assert_null(strstr(outcome->findings.items[0].text, "innocent"));
	assert_says(outcome->findings.items[0].remedy, "memwatch --heap --duration 10s -p 7");
}

static void turnover_is_no_growth(void **state)
{
	(void)state;
	for (int hides_heap = 0; hides_heap < 2; hides_heap++) {
		SIMULATE(.seconds = 10, .hides_heap = hides_heap,
			 .functions = {
				 { "cache", leak, .scale_bytes = 90 * MIB, .replaces = true } });

		assert_int_equal(outcome->findings.count, 0);
	}
}

static void a_leak_is_told_from_a_cache_whose_nodes_have_its_size(void **state)
{
	(void)state;
	SIMULATE(.seconds = 10,
		 .functions = { { "cache", leak, .scale_bytes = 90 * MIB, .block_bytes = 4000,
				  .replaces = true },
				{ "cache", leak, .scale_bytes = 4 * MIB, .block_bytes = 48,
				  .replaces = true },
				{ "sessions", leak, .scale_bytes = 4 * MIB, .block_bytes = 48 } });

	assert_int_equal(trend_of(outcome, 0).direction, MW_TREND_STEADY);
	assert_int_equal(trend_of(outcome, 1).direction, MW_TREND_STEADY);
	assert_int_equal(outcome->findings.count, 1);
	assert_int_equal(outcome->findings.items[0].stack, outcome->stacks[2]);
	assert_near(outcome->findings.items[0].bytes, 4 * MIB);
	assert_near(mw_total_course(outcome->rig->snapshot, MW_HEAP).trend.bytes_per_second,
		    0.4 * MIB);
}

static void each_spike_has_its_time_and_its_own_stack(void **state)
{
	(void)state;
	for (int i = 0; i < 5; i++) {
		double seconds = 3 * pow(20, i);
		SIMULATE(.seconds = seconds, .exits = i % 2,
			 .functions = { { "load", first_spike, .scale_bytes = 200 * MIB },
					{ "write", brief_spike, .scale_bytes = 60 * MIB },
					{ "work", noise, .scale_bytes = MIB },
					{ "keep", plateau, .scale_bytes = i / 2 * 80 * MIB } });
		const struct mw_finding *found = outcome->findings.items;

		assert_int_equal(outcome->findings.count, 2);
		for (size_t j = 0; j < 2; j++) {
			assert_string_equal(found[j].kind, "spike");
			assert_int_equal(found[j].stack, outcome->stacks[j]);
			assert_near(found[j].bytes, j ? 60 * MIB : 200 * MIB);
		}
		assert_near((int64_t)found[0].timing.from_ns, 0.2 * seconds * MW_SECOND);
		assert_near((int64_t)found[0].timing.to_ns, 0.25 * seconds * MW_SECOND);
		assert_int_equal(found[1].timing.at_ns,
				 (uint64_t)(seconds * MW_SECOND * 701 / 1000));
	}
}

static void a_spike_that_the_footprint_shows_late_still_has_its_stack(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SIMULATE(.seconds = 2, .seed = seed,
			 .functions = { { "load", first_spike, .scale_bytes = 200 * MIB,
					  .touches = late_count },
					{ "work", noise, .scale_bytes = MIB } });

		assert_int_equal(outcome->findings.count, 1);
		assert_int_equal(outcome->findings.items[0].stack, outcome->stacks[0]);
	}
}

static void many_like_spikes_are_one_finding(void **state)
{
	(void)state;
	period = 0.05;
	phase = 0.5;

	SIMULATE(.seconds = 1200, .functions = { { "report", pulses, .scale_bytes = 100 * MIB } });

	assert_int_equal(outcome->findings.count, 1);
	assert_int_equal(outcome->findings.items[0].count, 20);
	assert_says(outcome->findings.items[0].text, "about every 60.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leak_of_any_shape_is_found_with_its_rate),
		cmocka_unit_test(a_healthy_server_gets_no_finding),
		cmocka_unit_test(a_command_that_builds_its_data_and_exits_gets_none),
		cmocka_unit_test(a_buffer_that_doubles_is_found_while_it_fills),
		cmocka_unit_test(a_buffer_that_has_stopped_filling_gets_no_finding),
		cmocka_unit_test(a_sawtooth_that_began_late_has_no_spike),
		cmocka_unit_test(what_drains_is_falling),
		cmocka_unit_test(the_fastest_comes_first_and_tells_when_the_limit_is_reached),
		cmocka_unit_test(a_short_watch_asks_for_a_longer_one),
		cmocka_unit_test(first_touch_in_malloc_blames_nobody),
		cmocka_unit_test(turnover_is_no_growth),
		cmocka_unit_test(a_leak_is_told_from_a_cache_whose_nodes_have_its_size),
		cmocka_unit_test(each_spike_has_its_time_and_its_own_stack),
		cmocka_unit_test(a_spike_that_the_footprint_shows_late_still_has_its_stack),
		cmocka_unit_test(many_like_spikes_are_one_finding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
