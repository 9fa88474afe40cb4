/* A load over RESP2: just enough of it to judge the benchmark's replies. */
#pragma once

#include "client/bench/protocol.h"

extern const struct hf_load_protocol hf_load_resp;
