/* A load over holdfast's own protocol, by libholdfast's own encoder, decoder and tags. Unlike the
 * library it stays with one member, and sends nothing twice. */
#pragma once

#include "client/bench/protocol.h"

extern const struct hf_load_protocol hf_load_native;
