check_PROGRAMS += tests/v8/foreign
tests_v8_foreign_LDFLAGS = $(AM_LDFLAGS) -rdynamic

v8_tests = tests/v8/test_node.py tests/v8/test_versions.py
TESTS += $(v8_tests)
EXTRA_DIST += $(v8_tests) tests/v8/node_checks.py tests/v8/addon.c tests/v8/debugged.js \
	tests/v8/faults.js tests/v8/garbage.js tests/v8/hot.js tests/v8/module.mjs tests/v8/names.js \
	tests/v8/oracle.js tests/v8/reuse.js tests/v8/service.js tests/v8/stray.c tests/v8/tiers.js
