/* The SPACE.* commands. Private to this folder. */
#pragma once

#include "server/commands/handlers.h"

hf_handler hf_run_space_list, hf_run_space_remove, hf_run_space_set;
