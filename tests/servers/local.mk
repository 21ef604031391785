server_tests = tests/servers/test_flask.py tests/servers/test_gunicorn.py tests/servers/test_nginx.py \
	tests/servers/test_postgresql.py tests/servers/test_redis.py
TESTS += $(server_tests)
EXTRA_DIST += $(server_tests) tests/servers/serving.py
