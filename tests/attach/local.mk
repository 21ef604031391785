check_PROGRAMS += tests/attach/freezer tests/attach/reexec tests/attach/target

ATTACH_TESTS = \
	tests/attach/test_alone_yama.py \
	tests/attach/test_attached.py \
	tests/attach/test_container.py \
	tests/attach/test_during_exec.py \
	tests/attach/test_frozen.py \
	tests/attach/test_letting_go.py \
	tests/attach/test_refusals.py
TESTS += $(ATTACH_TESTS)
EXTRA_DIST += $(ATTACH_TESTS) tests/attach/attaching.py
