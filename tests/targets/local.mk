check_PROGRAMS += tests/targets/service

TARGETS_TESTS = \
	tests/targets/test_cgroup_option.py \
	tests/targets/test_names_and_trees.py \
	tests/targets/test_titles.py \
	tests/targets/test_unwatched.py
TESTS += $(TARGETS_TESTS)
EXTRA_DIST += $(TARGETS_TESTS) tests/targets/serving.py
