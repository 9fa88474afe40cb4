holdfast_test(test_config SOURCES test_config.c USES holdfast_config)
holdfast_test(test_data_dir SOURCES test_data_dir.c USES holdfast_config)
holdfast_test(test_set_aside SOURCES test_set_aside.c USES holdfast_config)
target_link_options(test_set_aside PRIVATE LINKER:--wrap=fsync,--wrap=remove,--wrap=renameat)
