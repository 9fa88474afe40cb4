holdfast_layer(holdfast_config
  SOURCES command_line.c config.c config_file.c contacts.c contacts_file.c data_dir.c given.c help.c
    identity.c keys.c names.c seal.c set_aside.c settings.c values.c variables.c
  USES holdfast_core PkgConfig::inih PkgConfig::xxhash)
