holdfast_test(test_http_routes SOURCES test_routes.c USES holdfast_http)
