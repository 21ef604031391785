check_PROGRAMS += tests/record/worker
tests_record_worker_CFLAGS = $(AM_CFLAGS) -g -fno-optimize-sibling-calls

check_PROGRAMS += tests/record/test_format
TESTS += tests/record/test_format
tests_record_test_format_CFLAGS = $(UNIT_CFLAGS)
tests_record_test_format_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/record/test_segments
TESTS += tests/record/test_segments
tests_record_test_segments_CFLAGS = $(UNIT_CFLAGS)
tests_record_test_segments_LDADD = $(UNIT_LIBS)

RECORD_TESTS = \
	tests/record/test_log.py \
	tests/record/test_merge.py \
	tests/record/test_record.py \
	tests/record/test_versions.py
TESTS += $(RECORD_TESTS)
EXTRA_DIST += $(RECORD_TESTS) \
	tests/record/recordings.py \
	tests/record/fixtures/v1-aarch64.json.gz \
	tests/record/fixtures/v1-aarch64.mw \
	tests/record/fixtures/v1-addresses.json.gz \
	tests/record/fixtures/v1-addresses.mw \
	tests/record/fixtures/v1-attach.json.gz \
	tests/record/fixtures/v1-attach.mw \
	tests/record/fixtures/v1-custom.json.gz \
	tests/record/fixtures/v1-custom.mw \
	tests/record/fixtures/v1-merge.json.gz \
	tests/record/fixtures/v1-merge.mw \
	tests/record/fixtures/v1-sample.json.gz \
	tests/record/fixtures/v1-sample.mw \
	tests/record/fixtures/v1-tree.json.gz \
	tests/record/fixtures/v1-tree.mw \
	tests/record/fixtures/v1-x86_64.json.gz \
	tests/record/fixtures/v1-x86_64.mw \
	tests/record/fixtures/v2-segments.json.gz \
	tests/record/fixtures/v2-segments.mw \
	tests/record/fixtures/v2-x86_64.json.gz \
	tests/record/fixtures/v2-x86_64.mw
