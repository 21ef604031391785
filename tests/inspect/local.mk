check_DATA += tests/inspect/shop
CLEANFILES += tests/inspect/shop

# It stands for a user's program, so it has glibc's malloc whatever memwatch is built with.
tests/inspect/shop: tests/inspect/shop.cpp
	@$(MKDIR_P) tests/inspect
	$(AM_V_GEN)$(CXX) -std=gnu++17 -O1 -g -fno-builtin -o $@ $<

inspect_tests = tests/inspect/test_command.py tests/inspect/test_dashboard.py \
	tests/inspect/test_formats.py tests/inspect/test_guide.py tests/inspect/test_page.py \
	tests/inspect/test_screen.py tests/inspect/test_servers.py
TESTS += $(inspect_tests)
EXTRA_DIST += $(inspect_tests) tests/inspect/inspecting.py tests/inspect/shop.cpp
