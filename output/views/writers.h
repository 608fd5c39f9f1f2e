/* The formats that are pictures of a whole profile. They tally it, and write only at its end. */
#pragma once

#include "output/stream.h"
#include "profile/sink.h"

struct sink *html_writer_create(struct stream *out);
struct sink *svg_writer_create(struct stream *out);
struct sink *text_writer_create(struct stream *out);
