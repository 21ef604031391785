scripts_tests = tests/scripts/test_go.py tests/scripts/test_versions.py \
	tests/scripts/test_jobs.py tests/scripts/test_rows.py tests/scripts/test_views.py
TESTS += $(scripts_tests)
EXTRA_DIST += $(scripts_tests) tests/scripts/going.py tests/scripts/strings.go
