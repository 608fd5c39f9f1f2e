/* Checks an option's value and stores it in a field of the type named beside each function. */
#pragma once

#include "base/error.h"

bool store_flag(void *field, const char *value, struct error *err);	   /* bool */
bool store_text(void *field, const char *value, struct error *err);	   /* const char * */
bool store_text_list(void *field, const char *value, struct error *err);   /* text_list */
bool store_directories(void *field, const char *value, struct error *err); /* text_list */
bool store_format(void *field, const char *value, struct error *err);	   /* const char * */
bool store_pids(void *field, const char *value, struct error *err);	   /* pid_list */
bool store_duration(void *field, const char *value, struct error *err);	   /* int64_t, in ns */
bool store_rate(void *field, const char *value, struct error *err);	   /* int */
bool store_frames(void *field, const char *value, struct error *err);	   /* enum frame_choice */
bool store_count(void *field, const char *value, struct error *err);	   /* int */
bool store_labels(void *field, const char *value, struct error *err);	   /* text_list */
bool store_servers(void *field, const char *value, struct error *err);	   /* text_list */
