TESTS += tests/contents/test_reach tests/contents/test_contents.py \
	tests/contents/test_python_objects.py
EXTRA_DIST += tests/contents/inspection.py tests/contents/test_contents.py \
	tests/contents/test_python_objects.py tests/contents/orders.py tests/contents/stock.py

check_PROGRAMS += tests/contents/test_reach tests/contents/pointers tests/contents/shop \
	tests/contents/pools \
	tests/contents/shop-no-rtti
tests_contents_test_reach_CFLAGS = $(UNIT_CFLAGS)
tests_contents_test_reach_LDADD = $(UNIT_LIBS)
tests_contents_pointers_CFLAGS = $(AM_CFLAGS) -fno-builtin
tests_contents_pools_CFLAGS = $(AM_CFLAGS) -fno-builtin
tests_contents_shop_SOURCES = tests/contents/shop.cpp
tests_contents_shop_CPPFLAGS =
tests_contents_shop_no_rtti_SOURCES = tests/contents/shop.cpp
tests_contents_shop_no_rtti_CPPFLAGS =
tests_contents_shop_no_rtti_CXXFLAGS = $(AM_CXXFLAGS) -fno-rtti

check_PROGRAMS += tests/contents/churn tests/contents/shop-stripped
tests_contents_churn_SOURCES = tests/contents/churn.cpp
tests_contents_churn_CPPFLAGS =
tests_contents_shop_stripped_SOURCES = tests/contents/shop.cpp
tests_contents_shop_stripped_CPPFLAGS =
tests_contents_shop_stripped_LDFLAGS = -s
