/* A parser for each kind of value that a setting can have. The comment beside each gives the type
 * that it stores. Private to this folder. Threads: any. */
#pragma once

#include "base/error.h"

#define HF_SECRET_RECIPE "`openssl rand -hex 32`"

/* struct hf_id */
enum hf_status hf_value_name(const char *text, void *field, struct hf_error *err);

/* char[PATH_MAX]; for a directory, leaving room for the names of the files below it */
enum hf_status hf_value_path(const char *text, void *field, struct hf_error *err);
enum hf_status hf_value_directory(const char *text, void *field, struct hf_error *err);

/* struct hf_address; a destination is no wildcard */
enum hf_status hf_value_address(const char *text, void *field, struct hf_error *err);
enum hf_status hf_value_destination(const char *text, void *field, struct hf_error *err);

/* The seats of a struct hf_group, in order of id */
enum hf_status hf_value_members(const char *text, void *field, struct hf_error *err);

/* enum hf_mode */
enum hf_status hf_value_mode(const char *text, void *field, struct hf_error *err);

/* bool: true for "auto", and false for "manual" */
enum hf_status hf_value_is_auto(const char *text, void *field, struct hf_error *err);

/* bool: true for "on", and false for "off" */
enum hf_status hf_value_is_on(const char *text, void *field, struct hf_error *err);

/* bool: true for "json", and false for "text" */
enum hf_status hf_value_is_json(const char *text, void *field, struct hf_error *err);

/* bool: yes or no, in any of the usual words */
enum hf_status hf_value_is_yes(const char *text, void *field, struct hf_error *err);

/* bool: true for "required", and false for "off" */
enum hf_status hf_value_is_required(const char *text, void *field, struct hf_error *err);

/* enum hf_failover */
enum hf_status hf_value_failover(const char *text, void *field, struct hf_error *err);

/* uint64_t: milliseconds, bytes, or a plain number */
enum hf_status hf_value_duration(const char *text, void *field, struct hf_error *err);
enum hf_status hf_value_size(const char *text, void *field, struct hf_error *err);
enum hf_status hf_value_count(const char *text, void *field, struct hf_error *err);
