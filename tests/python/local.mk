python_tests = \
	tests/python/test_frames.py \
	tests/python/test_objects.py \
	tests/python/test_versions.py \
	tests/python/test_versions_layouts.py
TESTS += $(python_tests)
check_PROGRAMS += tests/python/embedder
EXTRA_DIST += $(python_tests) tests/python/pythons.py \
	tests/python/programs/finalising.py \
	tests/python/programs/objects.py \
	tests/python/programs/oracle.py \
	tests/python/programs/scenes.py \
	tests/python/programs/second_interpreter.py \
	tests/python/programs/server.py
