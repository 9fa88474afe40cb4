holdfast_layer(holdfast_config
  SOURCES command_line.c config.c contacts.c contacts_file.c data_dir.c help.c identity.c seal.c
    set_aside.c settings.c values.c
  USES holdfast_core PkgConfig::xxhash)
